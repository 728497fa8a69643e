criterion = dependency('criterion')

# Each folder here adds its test programs: {name: [sources, dependencies]}.
unit_tests = {}
subdir('cli')
subdir('common')
subdir('master')
subdir('proto')
subdir('worker')

foreach name, parts : unit_tests
  test(
    name,
    executable(name + '_test', parts[0], dependencies: [criterion, parts[1]]),
    # Without abort_on_error, criterion lets a leak pass.
    env: {
      'ASAN_OPTIONS': 'abort_on_error=1',
      'UBSAN_OPTIONS': 'halt_on_error=1:abort_on_error=1:print_stacktrace=1',
      'SPECULAR_PATH': meson.project_source_root() / 'tests/fixtures/releases',
    },
    workdir: meson.project_source_root(),
    timeout: 1200,
  )
endforeach

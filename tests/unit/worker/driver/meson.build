runtime_sources = []
foreach name : [
  'child', 'cleanup', 'cmplog', 'coverage', 'experiment', 'forkserver', 'free_sites', 'isolation',
  'leaks', 'malloc', 'mappings', 'modules', 'reply', 'sites', 'snapshot', 'stack', 'syscalls',
  'tracepoints',
]
  runtime_sources += meson.project_source_root() / 'worker/driver' / name + '.c'
endforeach
fake_interpreter = executable(
  'fake_interpreter', 'fake_interpreter.c', runtime_sources,
  include_directories: root,
  c_args: ['-DDRIVER_FAST=1'],
  link_args: ['-Wl,-z,now'],
  override_options: ['b_sanitize=none', 'b_coverage=false', 'optimization=2'],
)
lua_module = shared_module(
  'native', meson.project_source_root() / 'tests/fixtures/loop/native.c',
  name_prefix: '',
  dependencies: dependency('lua5.4').partial_dependency(compile_args: true, includes: true),
  override_options: ['b_sanitize=none', 'b_coverage=false', 'optimization=1'],
)
driver_testing = declare_dependency(
  compile_args: ['-DFAKE_FOLDER="@0@"'.format(meson.current_build_dir())],
  # Makes the tests wait for them.
  sources: custom_target(
    input: [fake_interpreter, lua_module],
    output: 'fake_interpreter.h',
    command: ['touch', '@OUTPUT@'],
  ),
)
unit_tests += {
  'driver': [
    files(
      'driver_test.c',
      'loop_test.c',
      'scan_test.c',
    ),
    [worker, driver_testing],
  ],
}

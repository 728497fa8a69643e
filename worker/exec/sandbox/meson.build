worker_sources += files(
  'broker.c',
  'bubblewrap.c',
  'filter.c',
  'init_process.c',
  'landlock.c',
  'method.c',
  'mounts.c',
  'path_rules.c',
  'remedy.c',
  'sandbox.c',
)

# In the sandbox's first process a sanitizer's runtime would only be in the way.
init = executable(
  'specular-init',
  files(
    'init/broker.c',
    'init/confine.c',
    'init/descriptors.c',
    'init/interpreter.c',
    'init/main.c',
    'init/memory.c',
    'init/notify.c',
    'init/proc.c',
    'init/tmpdir.c',
    'init/traced_calls.c',
    'init/tracer.c',
  ),
  dependencies: can_link_statically ? static_libraries : dependency('libdw'),
  include_directories: root,
  c_args: ['-fno-sanitize=all'],
  link_args: ['-fno-sanitize=all', '-s'],
  override_options: ['b_sanitize=none', 'b_coverage=false'],
)
# One string compiles many times as fast as a million numbers. Meson would alter a backslash.
as_string = 'BEGIN { OFS = sprintf("%c", 92) } { $1 = OFS $1; printf "%c%s%c", 34, $0, 34 }'
worker_sources += custom_target(
  input: init,
  output: 'init_image.inc',
  command: ['sh', '-c', 'od -An -v -to1 -w4096 "$0" | awk "$1"', '@INPUT@', as_string],
  capture: true,
)
configure_file(output: 'init_linking.h', configuration: {'INIT_IS_STATIC': can_link_statically.to_int()})

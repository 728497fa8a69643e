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
  dependencies: dependency('libdw'),
  include_directories: root,
  c_args: ['-fno-sanitize=all'],
  link_args: ['-fno-sanitize=all', '-s'],
  override_options: ['b_sanitize=none', 'b_coverage=false'],
)
worker_sources += custom_target(
  input: init,
  output: 'init_image.inc',
  command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed -E "s/[0-9]+/&,/g"', '@INPUT@'],
  capture: true,
)

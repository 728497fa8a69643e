worker_sources += files(
  'command_protocol.c',
  'driver_protocol.c',
  'executor.c',
  'external/edge_map.c',
  'external/engine.c',
  'external/external.c',
  'external/reprl.c',
  'external/stdin.c',
  'external/wrapper.c',
  'process.c',
  'runner.c',
  'sandbox/bubblewrap.c',
  'sandbox/filter.c',
  'sandbox/init_process.c',
  'sandbox/landlock.c',
  'sandbox/mounts.c',
  'sandbox/sandbox.c',
  'sandbox/tail.c',
)

# In the sandbox's first process a sanitizer's runtime would only be in the way.
init = executable(
  'specular-init',
  files(
    'sandbox/init/interpreter.c',
    'sandbox/init/main.c',
    'sandbox/init/memory.c',
    'sandbox/init/signals.c',
    'sandbox/init/tmpdir.c',
    'sandbox/init/tracer.c',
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

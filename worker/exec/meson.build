exec_sources = files(
  'command_protocol.c',
  'driver_protocol.c',
  'executor.c',
  'lines_protocol.c',
  'process.c',
  'report/bucket.c',
  'report/callers.c',
  'report/code.c',
  'report/diagnosis.c',
  'report/dwarf.c',
  'report/frame.c',
  'report/report.c',
  'report/symbolizer.c',
  'report/text.c',
  'report/transcript.c',
  'reprl_protocol.c',
  'sandbox/bubblewrap.c',
  'sandbox/filter.c',
  'sandbox/landlock.c',
  'sandbox/sandbox.c',
  'sandbox/tail.c',
  'sandbox/view.c',
  'sandbox/warden.c',
  'wrapped/edge_map.c',
  'wrapped/engine.c',
  'wrapped/session.c',
  'wrapped/wrapper.c',
)

exec_needs = [
  proto,
  cc.find_library('iberty'),
  dependency('capstone'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('libseccomp'),
]

# The warden runs inside the sandbox, where a sanitizer's runtime would only be in the way.
warden = executable(
  'specular-warden',
  'warden/folder.c', 'warden/interpreter.c', 'warden/main.c', 'warden/memory.c', 'warden/signals.c',
  'warden/tracer.c',
  dependencies: dependency('libdw'),
  include_directories: root,
  c_args: ['-fno-sanitize=all'],
  link_args: ['-fno-sanitize=all', '-s'],
  override_options: ['b_sanitize=none', 'b_coverage=false'],
)
warden_image = custom_target(
  input: warden,
  output: 'warden_image.inc',
  command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed -E "s/[0-9]+/&,/g"', '@INPUT@'],
  capture: true,
)

exec = declare_dependency(
  link_with: static_library('exec', exec_sources, warden_image, dependencies: exec_needs),
  dependencies: exec_needs,
)

sandbox_probe = executable(
  'sandbox_probe', 'sandbox_probe.c',
  dependencies: dependency('threads'),
  override_options: ['b_sanitize=none'],
)
sandbox_testing = declare_dependency(
  compile_args: ['-DSANDBOX_PROBE="@0@"'.format(sandbox_probe.full_path())],
  # Makes the tests wait for the probe.
  sources: custom_target(
    input: sandbox_probe, output: 'sandbox_probe.h', command: ['touch', '@OUTPUT@'],
  ),
)
unit_tests += {
  'exec': [
    files(
      'external_test.c',
      'sandbox_test.c',
    ),
    [worker, sandbox_testing],
  ],
}

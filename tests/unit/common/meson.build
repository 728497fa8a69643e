unit_tests += {
  'common': [
    files(
      'config_test.c',
      'cores_test.c',
      'error_test.c',
      'mounts_test.c',
      'rng_test.c',
    ),
    [common],
  ],
}

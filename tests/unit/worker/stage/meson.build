unit_tests += {
  'stage': [
    files(
      'stage_test.c',
    ),
    [fuzzer_fixture],
  ],
}

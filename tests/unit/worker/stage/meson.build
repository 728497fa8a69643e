unit_tests += {
  'stage': [
    files(
      'comparisons_test.c',
      'protocols_test.c',
      'stage_fixture.c',
      'stage_test.c',
    ),
    [fuzzer_fixture],
  ],
}

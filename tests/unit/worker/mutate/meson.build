unit_tests += {
  'mutate': [
    files(
      'properties_test.c',
      'repair_test.c',
      'scheduler_test.c',
      'seeds_test.c',
      'values_test.c',
    ),
    [fuzzer_fixture],
  ],
}

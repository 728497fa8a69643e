unit_tests += {
  'oracle': [
    files(
      'allocation_test.c',
      'oracle_test.c',
    ),
    [fuzzer_fixture],
  ],
}

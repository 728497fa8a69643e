unit_tests += {
  'oracle': [
    files(
      'oracle_test.c',
    ),
    [fuzzer_fixture],
  ],
}

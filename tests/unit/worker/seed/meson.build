unit_tests += {
  'seed': [
    files(
      'analysis_test.c',
    ),
    [fuzzer_fixture],
  ],
}

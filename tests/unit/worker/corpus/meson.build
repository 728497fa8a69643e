unit_tests += {
  'corpus': [
    files(
      'evaluate_test.c',
    ),
    [fuzzer_fixture],
  ],
}

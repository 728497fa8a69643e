unit_tests += {
  'learn': [
    files(
      'learn_test.c',
    ),
    [fuzzer_fixture],
  ],
}

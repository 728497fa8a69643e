unit_tests += {
  'model': [
    files(
      'dictionary_test.c',
    ),
    [fuzzer_fixture],
  ],
}

unit_tests += {
  'generate': [
    files(
      'choose_method_test.c',
    ),
    [fuzzer_fixture],
  ],
}

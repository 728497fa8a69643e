unit_tests += {
  'corpus': [
    files(
      'evaluate_test.c',
      'focus_test.c',
      'known_causes_test.c',
    ),
    [fuzzer_fixture],
  ],
}

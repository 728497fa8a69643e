unit_tests += {
  'triage': [
    files(
      'compare_test.c',
      'triage_test.c',
    ),
    [fuzzer_fixture],
  ],
}

unit_tests += {
  'mutate': [
    files(
      'properties_test.c',
    ),
    [fuzzer_fixture],
  ],
}

unit_tests += {
  'program': [
    files(
      'program_test.c',
    ),
    [worker],
  ],
}

unit_tests += {
  'language': [
    files(
      'parser_process_test.c',
    ),
    [worker],
  ],
}

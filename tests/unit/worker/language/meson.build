unit_tests += {
  'language': [
    files(
      'layers_test.c',
      'parser_process_test.c',
      'rewrite_test.c',
    ),
    [worker],
  ],
}

unit_tests += {
  'cli': [
    files(
      'arguments_test.c',
      'output/control_filter_test.c',
      'output/format_test.c',
    ),
    [cli],
  ],
}

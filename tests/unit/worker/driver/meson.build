unit_tests += {
  'driver': [
    files(
      'driver_test.c',
      'scan_test.c',
    ),
    [worker],
  ],
}

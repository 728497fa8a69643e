unit_tests += {
  'sync': [
    files(
      'batch_test.c',
      'outbox_test.c',
      'record_log_test.c',
    ),
    [worker],
  ],
}

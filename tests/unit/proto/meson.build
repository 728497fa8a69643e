unit_tests += {
  'proto': [
    files(
      'file_transfer_test.c',
      'messages_test.c',
      'transport/transport_test.c',
    ),
    [proto],
  ],
}

unit_tests += {'proto': [files('messages_test.c', 'parcel_test.c'), [proto]]}

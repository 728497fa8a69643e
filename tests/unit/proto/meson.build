unit_tests += {'proto': [files('messages_test.c'), [proto]]}

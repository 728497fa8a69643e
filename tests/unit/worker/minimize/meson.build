unit_tests += {'minimize': [files('lines_test.c'), [worker]]}

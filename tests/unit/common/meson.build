unit_tests += {'common': [files('config_test.c', 'cores_test.c', 'error_test.c', 'rng_test.c'), [common]]}

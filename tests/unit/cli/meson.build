unit_tests += {'cli': [files('arguments_test.c', 'harmless_test.c', 'wording_test.c'), [cli_parts]]}

unit_tests += {
  'seed': [
    files(
      'analysis_test.c',
      'mutation_test.c',
      'repair_test.c',
      'seed_fixture.c',
    ),
    [fuzzer_fixture],
  ],
}

unit_tests += {
  'seeds': [files('analysis_test.c', 'cell_test.c', 'mutation_test.c', 'repair_test.c', 'sowing.c'), [workshop, seed]],
}

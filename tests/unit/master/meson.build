unit_tests += {
  'master': [
    files('access_test.c'),
    files('campaign_test.c', 'fixture.c', 'routes_test.c', 'stopwatch_test.c', 'store_test.c', 'growth_test.c'),
    [master, dependency('sqlite3')],
  ],
}

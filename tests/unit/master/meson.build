unit_tests += {
  'master': [
    files(
      'access_test.c', 'campaign_test.c', 'fixture.c', 'growth_test.c', 'home_test.c',
      'retarget_test.c', 'routes_test.c', 'stopwatch_test.c', 'store_test.c',
    ),
    [master, dependency('sqlite3')],
  ],
}

unit_tests += {
  'master': [
    files(
      'api/auth_test.c',
      'api/routes_test.c',
      'campaign_test.c',
      'fixture.c',
      'growth_test.c',
      'ingest/pending_test.c',
      'ingest/reproducers_test.c',
      'ingest/uptime_test.c',
      'retarget_test.c',
      'store/store_test.c',
      'workdir_test.c',
    ),
    [master],
  ],
}

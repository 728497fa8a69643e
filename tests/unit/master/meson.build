unit_tests += {
  'master': [
    files(
      'api/auth_test.c',
      'api/routes_test.c',
      'campaign/campaign_test.c',
      'campaign/live_retarget_test.c',
      'campaign/retarget_test.c',
      'campaign/workdir_test.c',
      'fixture.c',
      'growth_test.c',
      'ingest/bugs_test.c',
      'ingest/pending_test.c',
      'ingest/reproducers_test.c',
      'ingest/sweep_test.c',
      'ingest/uptime_test.c',
      'store/store_test.c',
    ),
    [master],
  ],
}

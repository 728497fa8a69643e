master_sources += files(
  'campaign.c',
  'crash_status.c',
  'live_retarget.c',
  'redescribe.c',
  'retarget.c',
  'workdir.c',
)

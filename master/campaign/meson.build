master_sources += files(
  'campaign.c',
  'crash_status.c',
  'redescribe.c',
  'retarget.c',
  'workdir.c',
)

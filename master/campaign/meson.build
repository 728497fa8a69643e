master_sources += files(
  'campaign.c',
  'crash_status.c',
  'retarget.c',
  'workdir.c',
)

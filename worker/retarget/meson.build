worker_sources += files(
  'rerun.c',
  'retest.c',
)

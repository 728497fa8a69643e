master_sources += files(
  'batch.c',
  'corpus.c',
  'crashes.c',
  'model.c',
  'sweep.c',
  'uptime.c',
)

master_sources += files(
  'batch.c',
  'corpus.c',
  'crashes.c',
  'model.c',
  'uptime.c',
)

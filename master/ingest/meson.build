master_sources += files(
  'corpus.c',
  'crashes.c',
  'model.c',
  'uptime.c',
)

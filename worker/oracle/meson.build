worker_sources += files(
  'oracle.c',
)

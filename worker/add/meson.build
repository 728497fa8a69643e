worker_sources += files(
  'add.c',
  'detect.c',
)

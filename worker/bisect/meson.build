worker_sources += files(
  'bisect.c',
  'judge.c',
)

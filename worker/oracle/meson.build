worker_sources += files(
  'asan.c',
  'oracle.c',
)

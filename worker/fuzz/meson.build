worker_sources += files(
  'fuzzer.c',
  'rerun.c',
)

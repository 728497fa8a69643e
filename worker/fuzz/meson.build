worker_sources += files(
  'fuzzer.c',
)

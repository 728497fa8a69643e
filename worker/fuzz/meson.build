worker_sources += files(
  'focus_check.c',
  'fuzzer.c',
)

worker_sources += files(
  'binaries.c',
  'check.c',
  'language.c',
)

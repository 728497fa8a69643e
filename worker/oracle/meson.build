worker_sources += files(
  'allocation.c',
  'crash.c',
  'fill.c',
  'leak.c',
  'msan.c',
  'oracle.c',
  'replay.c',
  'sites.c',
  'steps.c',
  'stress.c',
  'ubsan.c',
)

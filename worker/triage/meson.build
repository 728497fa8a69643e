worker_sources += files(
  'compare.c',
  'damage.c',
  'dedup.c',
  'fast_minimize.c',
  'history.c',
  'replay.c',
  'triage.c',
)

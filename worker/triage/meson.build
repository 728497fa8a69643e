worker_sources += files(
  'compare.c',
  'damage.c',
  'dedup.c',
  'deliberate.c',
  'history.c',
  'minimize.c',
  'pending.c',
  'replay.c',
  'repro.c',
  'triage.c',
)

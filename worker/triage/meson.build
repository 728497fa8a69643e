worker_sources += files(
  'compare.c',
  'damage.c',
  'dedup.c',
  'history.c',
  'minimize_program.c',
  'offline.c',
  'replay.c',
  'retest.c',
  'triage.c',
)

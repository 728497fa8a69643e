worker_sources += files(
  'compare.c',
  'damage.c',
  'dedup.c',
  'deliberate.c',
  'history.c',
  'minimize.c',
  'pending.c',
  'repro.c',
  'screening.c',
  'triage.c',
)
subdir('cause')

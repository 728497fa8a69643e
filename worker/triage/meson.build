worker_sources += files(
  'compare.c',
  'damage.c',
  'dedup.c',
  'deliberate.c',
  'history.c',
  'minimize.c',
  'needs.c',
  'pending.c',
  'renamed.c',
  'repro.c',
  'screening.c',
  'triage.c',
  'write_up.c',
)
subdir('cause')

worker_sources += files(
  'corpus.c',
  'evaluate.c',
  'focus.c',
  'focus_pattern.c',
  'known_causes.c',
  'known_crashes.c',
  'state.c',
)

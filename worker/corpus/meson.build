worker_sources += files(
  'corpus.c',
  'evaluate.c',
  'known_crashes.c',
  'state.c',
)

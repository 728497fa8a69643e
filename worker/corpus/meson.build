worker_sources += files(
  'corpus.c',
  'evaluate.c',
  'state.c',
)

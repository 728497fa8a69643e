worker_sources += files(
  'constraints.c',
  'dictionary.c',
  'features.c',
  'knowledge.c',
  'signatures.c',
  'weights.c',
)

worker_sources += files(
  'dictionary.c',
  'features.c',
  'hints.c',
  'knowledge.c',
  'signatures.c',
  'weights.c',
)

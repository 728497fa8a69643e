worker_sources += files(
  'constraints.c',
  'counts.c',
  'dictionary.c',
  'features.c',
  'knowledge.c',
  'signatures.c',
)

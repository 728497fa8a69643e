worker_sources += files(
  'constraints.c',
  'counts.c',
  'dictionary.c',
  'features.c',
  'model.c',
  'signatures.c',
)

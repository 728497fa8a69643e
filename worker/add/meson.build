worker_sources += files(
  'add.c',
  'definition.c',
  'detect.c',
  'extension_loader.c',
)

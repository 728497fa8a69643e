worker_sources += files(
  'archive.c',
  'choose.c',
  'climb.c',
  'follow_ups.c',
  'methods.c',
  'mock.c',
  'protocols.c',
)

master_sources += files(
  'backup.c',
  'restore.c',
)

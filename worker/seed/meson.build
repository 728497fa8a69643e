worker_sources += files(
  'class_hierarchy.c',
  'dynamic_types.c',
  'evaluate.c',
  'find_files.c',
  'import.c',
  'lower.c',
  'match_ops.c',
  'read.c',
  'split.c',
  'static_types.c',
  'test_shims.c',
)

worker_sources += files(
  'callbacks.c',
  'fusion.c',
  'insert.c',
  'modify.c',
  'mutators.c',
  'object_state.c',
  'repair.c',
  'scheduler.c',
  'seeds.c',
  'testcase.c',
)

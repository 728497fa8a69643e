worker_sources += files(
  'comparer.c',
  'expressions.c',
  'operation.c',
  'rules.c',
  'spelling.c',
  'statements.c',
  'trace.c',
)

worker_sources += files(
  'ast.c',
  'ddmin.c',
  'ir.c',
  'lines.c',
  'minimizer.c',
  'rewrites.c',
  'tokens.c',
)

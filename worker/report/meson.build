worker_sources += files(
  'callgraph.c',
  'classify.c',
  'dwarf.c',
  'frame.c',
  'machine_code.c',
  'parse.c',
  'report.c',
  'signature.c',
  'symbolize.c',
  'text.c',
)

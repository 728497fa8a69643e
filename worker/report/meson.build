worker_sources += files(
  'bucket.c',
  'callgraph.c',
  'classify.c',
  'dwarf.c',
  'frame.c',
  'machine_code.c',
  'parse.c',
  'report.c',
  'symbolize.c',
  'text.c',
)

worker_sources += files(
  'builder.c',
  'encoding.c',
  'layout.c',
  'lift.c',
  'opcode.c',
  'program.c',
  'slice.c',
  'template.c',
  'validate.c',
  'verbatim.c',
)

worker_sources += files(
  'arguments.c',
  'blocks.c',
  'boundaries.c',
  'calls.c',
  'choose_method.c',
  'generator.c',
  'idioms.c',
  'numbers.c',
  'siblings.c',
  'strings.c',
  'structure.c',
  'values.c',
)

worker_sources += files(
  'arguments.c',
  'blocks.c',
  'calls.c',
  'choose_method.c',
  'generator.c',
  'numbers.c',
  'strings.c',
  'values.c',
)

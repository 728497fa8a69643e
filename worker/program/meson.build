program_needs = [common, dependency('msgpack-c', 'msgpack')]

program = declare_dependency(
  link_with: static_library(
    'program',
    'builder.c', 'encoding.c', 'layout.c', 'lift.c', 'opcode.c', 'program.c', 'slice.c',
    'template.c', 'validate.c', 'verbatim.c',
    dependencies: program_needs,
  ),
  dependencies: program_needs,
)

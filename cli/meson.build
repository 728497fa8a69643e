# What the unit tests can link: nothing here runs a command.
cli_parts = declare_dependency(
  link_with: static_library(
    'cli', 'arguments.c', 'command.c', 'console.c',
    dependencies: common,
  ),
  dependencies: common,
)

cli_sources = files('main.c')
cli_needs = [cli_parts]

cli_sources += files('target.c')
cli_needs += worker_target

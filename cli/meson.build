# What the unit tests can link: nothing here runs a command.
cli_parts = declare_dependency(
  link_with: static_library(
    'cli', 'arguments.c', 'command.c', 'console.c', 'table.c', 'wording.c',
    dependencies: common,
  ),
  dependencies: common,
)

cli_sources = files(
  'crashes.c',
  'export.c',
  'main.c',
  'overview.c',
  'reader.c',
  'remote.c',
  'status.c',
  'target.c',
)
cli_needs = [cli_parts, dependency('libcurl'), master, worker_target]

if is_variable('fuzz')
  cli_sources += files(
    'fuzzing.c', 'hosting.c', 'master.c', 'run.c', 'supervisor.c', 'ticker.c', 'worker.c',
  )
  cli_needs += [exec, worker, declare_dependency(compile_args: '-DHAS_FUZZ')]
endif

# What the unit tests can link: nothing here runs a command.
cli_parts = declare_dependency(
  link_with: static_library(
    'cli', 'arguments.c', 'command.c', 'console.c', 'harmless.c', 'table.c', 'wording.c',
    dependencies: common,
  ),
  dependencies: common,
)

cli_sources = files(
  'backup.c',
  'completion.c',
  'coverage.c',
  'crashes.c',
  'dashboard.c',
  'export.c',
  'fuzzing.c',
  'hosting.c',
  'import.c',
  'main.c',
  'manual.c',
  'master.c',
  'overview.c',
  'reader.c',
  'report.c',
  'repro.c',
  'retarget.c',
  'run.c',
  'status.c',
  'summary.c',
  'supervisor.c',
  'target.c',
  'ticker.c',
  'token.c',
  'worker.c',
)
cli_needs = [cli_parts, dependency('libcurl'), exec, master, worker, worker_target]

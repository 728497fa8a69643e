cli_sources = files(
  'api_client.c',
  'arguments.c',
  'command.c',
  'commands/backup.c',
  'commands/bisect.c',
  'commands/coverage.c',
  'commands/crashes.c',
  'commands/dashboard.c',
  'commands/export.c',
  'commands/import.c',
  'commands/master.c',
  'commands/repro.c',
  'commands/retarget.c',
  'commands/run.c',
  'commands/status.c',
  'commands/target.c',
  'commands/token.c',
  'commands/worker.c',
  'completion.c',
  'crash_list.c',
  'dashboard_link.c',
  'follow_bisect.c',
  'follow_move.c',
  'follower.c',
  'manual.c',
  'master_setup.c',
  'output/console.c',
  'output/control_filter.c',
  'output/crash_report.c',
  'output/format.c',
  'output/status_line.c',
  'output/status_table.c',
  'summary.c',
  'output/table.c',
  'supervisor.c',
  'variant_builder.c',
  'worker_setup.c',
)

cli_library = static_library(
  'cli', cli_sources,
  dependencies: [master, worker],
  c_args: separate_sections,
)
cli = declare_dependency(
  link_with: cli_library,
  dependencies: [master, worker],
)

if can_link_statically and get_option('b_sanitize') == 'none' and not get_option('b_coverage')
  subdir('node')
endif

worker_sources += files(
  'error_pattern.c',
  'grammar.c',
  'language.c',
  'parser.c',
  'parser_process.c',
  'seed_config.c',
)

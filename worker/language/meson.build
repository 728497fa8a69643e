worker_sources += files(
  'code_pattern.c',
  'error_pattern.c',
  'grammar.c',
  'language.c',
  'parser.c',
  'parser_process.c',
  'rewrite.c',
  'seed_config.c',
)

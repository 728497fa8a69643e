worker_sources += files(
  'code_pattern.c',
  'error_pattern.c',
  'grammar.c',
  'idioms.c',
  'language.c',
  'parser.c',
  'parser_process.c',
  'rewrite.c',
  'rules.c',
  'seed_config.c',
)

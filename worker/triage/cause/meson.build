worker_sources += files(
  'bad_value.c',
  'call_name.c',
  'cause.c',
  'culprit.c',
  'source.c',
  'stacks.c',
  'trial.c',
)

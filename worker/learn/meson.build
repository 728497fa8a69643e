worker_sources += files(
  'calibrate.c',
  'cmplog.c',
  'deny.c',
  'errors.c',
  'extension.c',
  'hooks.c',
  'learn.c',
  'outputs.c',
  'reflect.c',
  'side_effects.c',
  'signatures.c',
)

worker_sources += files(
  'calibrate.c',
  'cmplog.c',
  'deny.c',
  'errors.c',
  'hooks.c',
  'learn.c',
  'reflect.c',
  'side_effects.c',
  'signatures.c',
)

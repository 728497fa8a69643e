worker_sources += files(
  'calibrate.c',
  'errors.c',
  'learn.c',
  'reflect.c',
)

worker_sources += files(
  'calibrate.c',
  'errors.c',
  'learn.c',
  'reflection_reply.c',
)

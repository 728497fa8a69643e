subdir('sandbox')
worker_sources += files(
  'coverage/bitmap.c',
  'coverage/counters.c',
  'coverage/coverage.c',
  'executor.c',
  'protocol/command.c',
  'protocol/control.c',
  'protocol/driver.c',
  'protocol/external.c',
  'protocol/protocol.c',
  'protocol/reprl.c',
  'protocol/stdin.c',
  'protocol/wrapper.c',
  'runner.c',
)

worker_sources += files(
  'batch.c',
  'client.c',
  'counters.c',
  'fetch_build.c',
  'outbox.c',
  'record_log.c',
  'replay_log.c',
  'session.c',
  'spool.c',
  'spool_recovery.c',
)

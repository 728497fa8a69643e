subdir('program')
subdir('target')
subdir('exec')
subdir('fuzz')
subdir('seed')

worker_sync = declare_dependency(
  link_with: static_library(
    'sync',
    'client.c', 'fetch.c', 'outbox.c', 'replay_log.c', 'replica.c', 'salvage.c', 'spool.c',
    'sync.c', 'tally.c', 'turns.c',
    dependencies: [proto, worker_target],
  ),
  dependencies: [proto, worker_target],
)

worker_needs = [worker_sync, worker_target, fuzz, seed]
worker = declare_dependency(
  link_with: static_library('worker', 'crew.c', 'shift.c', 'worker.c', dependencies: worker_needs),
  dependencies: worker_needs,
)

subdir('program')
subdir('target')
subdir('exec')
subdir('fuzz')
subdir('seed')

worker_sync = declare_dependency(
  link_with: static_library(
    'sync', 'outbox.c', 'replica.c', 'sync.c', 'tally.c', 'turns.c',
    dependencies: proto,
  ),
  dependencies: proto,
)

worker_needs = [worker_sync, worker_target, fuzz, seed]
worker = declare_dependency(
  link_with: static_library('worker', 'crew.c', 'worker.c', dependencies: worker_needs),
  dependencies: worker_needs,
)

subdir('program')
subdir('target')
subdir('exec')
subdir('fuzz')

worker_sync = declare_dependency(
  link_with: static_library(
    'sync', 'outbox.c', 'replica.c', 'sync.c', 'tally.c', 'turns.c',
    dependencies: proto,
  ),
  dependencies: proto,
)

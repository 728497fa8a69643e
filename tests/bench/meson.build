executable('synthetic_store', 'synthetic_store.c', 'synthetic_records.c', dependencies: master)
executable('replay', 'replay.c', dependencies: [exec, worker_target])
executable('swarm', 'swarm.c', 'synthetic_records.c', dependencies: worker_sync)

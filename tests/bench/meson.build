executable('synthetic_store', 'synthetic_store.c', 'synthetic_records.c', dependencies: master)
executable('bare_loop', 'bare_loop.c', dependencies: [fuzz, worker_target])
executable('stock_edges', 'stock_edges.c', dependencies: [exec, worker_target])
executable('swarm', 'swarm.c', 'synthetic_records.c', dependencies: worker_sync)
executable('run_scripts', 'run_scripts.c', dependencies: [exec, worker_target])
executable('upstream_tests', 'upstream_tests.c', dependencies: seed)
executable(
  'traced', 'traced.c',
  objects: specular.extract_all_objects(recursive: false),
  dependencies: cli_needs,
  link_args: '-Wl,--wrap=outbox_add,--wrap=replica_next',
)

executable('synthetic_store', 'synthetic_store.c', 'synthetic_records.c', dependencies: master)
executable('bare_loop', 'bare_loop.c', dependencies: worker)
executable('stock_edges', 'stock_edges.c', dependencies: worker)
executable('loadgen', 'loadgen.c', 'synthetic_records.c', dependencies: worker)
executable('run_scripts', 'run_scripts.c', dependencies: worker)
executable('upstream_tests', 'upstream_tests.c', dependencies: worker)
executable(
  'traced', 'traced.c',
  objects: specular.extract_all_objects(recursive: false),
  dependencies: cli,
  link_args: '-Wl,--wrap=outbox_add,--wrap=record_log_next',
)

seed_sources = files(
  'admit.c',
  'cell.c',
  'constant.c',
  'grammar.c',
  'guide.c',
  'harness.c',
  'import.c',
  'infer.c',
  'lineage.c',
  'map.c',
  'parser.c',
  'quote.c',
  'recognize.c',
  'reduce.c',
  'script.c',
  'split.c',
  'trace.c',
  'upstream.c',
  'walk.c',
)

seed_needs = [fuzz, worker_target, cc.find_library('tree-sitter'), dependency('dl')]

seed = declare_dependency(
  link_with: static_library('seed', seed_sources, dependencies: seed_needs),
  dependencies: seed_needs,
)

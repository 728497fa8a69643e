target_needs = [common, cc.find_library('mbedcrypto'), dependency('libcurl'), dependency('libdw')]

worker_target = declare_dependency(
  link_with: static_library(
    'target',
    'build.c', 'bundle.c', 'cache.c', 'compile.c', 'custom.c', 'definition.c', 'download.c',
    'edges.c', 'link.c', 'manifest.c', 'places.c', 'ready.c', 'source.c', 'target.c', 'tool.c', 'toolchain.c',
    'tree.c', 'words.c',
    dependencies: target_needs,
  ),
  dependencies: target_needs,
)

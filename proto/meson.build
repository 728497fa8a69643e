proto = declare_dependency(
  link_with: static_library(
    'proto',
    'codec.c', 'edges.c', 'endpoint.c', 'join.c', 'link.c', 'listener.c', 'messages.c', 'packing.c',
    'records.c', 'scanner.c',
    dependencies: [common, dependency('msgpack'), cc.find_library('nng')],
  ),
  dependencies: common,
)

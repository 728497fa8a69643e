proto = declare_dependency(
  link_with: static_library(
    'proto',
    'codec.c', 'edges.c', 'endpoint.c', 'identity.c', 'join.c', 'link.c', 'listener.c',
    'lookup.c', 'messages.c', 'packing.c', 'parcel.c', 'peer.c', 'records.c', 'scanner.c',
    dependencies: [
      common, dependency('msgpack-c', 'msgpack'), cc.find_library('nng'), cc.find_library('mbedx509'),
      cc.find_library('mbedcrypto'),
    ],
  ),
  dependencies: common,
)

proto_library = static_library(
  'proto',
  files(
    'changed_lines.c',
  'codec.c',
    'crash.c',
    'file_transfer.c',
    'messages.c',
    'msgpack_reader.c',
    'record_schema.c',
    'records.c',
    'sweep.c',
    'transport/certificate.c',
    'transport/client.c',
    'transport/connection.c',
    'transport/framing.c',
    'transport/join.c',
    'transport/server.c',
  ),
  dependencies: [
    common, dependency('msgpack-c', 'msgpack'), cc.find_library('nng'), cc.find_library('mbedx509'),
    cc.find_library('mbedcrypto'),
  ],
)
proto = declare_dependency(
  link_with: proto_library,
  dependencies: common,
)

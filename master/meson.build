master_sources = files(
  'master.c',
  'rpc.c',
  'webhook.c',
  'webhook_message.c',
)
subdir('api')
subdir('backup')
subdir('campaign')
subdir('ingest')
subdir('store')

master_needs = [
  proto,
  cc.find_library('mbedcrypto'),
  dependency('jansson'),
  dependency('libcurl'),
  dependency('libmicrohttpd'),
  dependency('libuv'),
  dependency('sqlite3'),
]
master_library = static_library(
  'master', master_sources, web_assets,
  dependencies: master_needs,
  c_args: separate_sections,
)
master = declare_dependency(
  link_with: master_library,
  dependencies: master_needs,
)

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
master = declare_dependency(
  link_with: static_library('master', master_sources, web_assets, dependencies: master_needs),
  dependencies: master_needs,
)

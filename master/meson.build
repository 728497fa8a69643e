master_sources = files(
  'campaign.c',
  'crash_status.c',
  'exports.c',
  'master.c',
  'retarget.c',
  'rpc.c',
  'webhook.c',
  'webhook_message.c',
  'workdir.c',
)
subdir('api')
subdir('backup')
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

subdir('store')
subdir('api')

master_needs = [store, dependency('jansson'), dependency('libuv'), cc.find_library('mbedcrypto')]

master = declare_dependency(
  link_with: static_library(
    'master',
    'backup.c', 'restore.c',
    'buckets.c', 'campaign.c', 'exports.c', 'home.c', 'knowledge.c', 'master.c', 'novelty.c',
    'notify.c', 'retarget.c', 'service.c', 'states.c', 'stopwatch.c', 'webhook.c',
    api_sources, web_assets,
    dependencies: [master_needs, dependency('libcurl'), dependency('libmicrohttpd')],
  ),
  dependencies: master_needs,
)

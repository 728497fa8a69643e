subdir('store')

master_needs = [store, dependency('jansson'), dependency('libuv'), cc.find_library('mbedcrypto')]

master = declare_dependency(
  link_with: static_library(
    'master',
    'buckets.c', 'campaign.c', 'documents.c', 'exports.c', 'home.c', 'http.c', 'json.c',
    'knowledge.c', 'knowledge_documents.c', 'master.c', 'novelty.c', 'routes.c', 'service.c',
    'states.c', 'stopwatch.c', 'view.c',
    dependencies: [master_needs, dependency('libmicrohttpd')],
  ),
  dependencies: master_needs,
)

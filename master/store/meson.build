store = declare_dependency(
  link_with: static_library(
    'store',
    'corpus.c', 'crashes.c', 'database.c', 'journal.c', 'maps.c', 'notices.c', 'retarget.c',
    'listing.c', 'listings.c', 'lookups.c', 'migration.c', 'open.c', 'schema.c', 'store.c',
    'garbled.c', 'search.c', 'upgraded.c', 'upkeep.c',
    dependencies: [proto, dependency('sqlite3')],
  ),
  dependencies: proto,
)

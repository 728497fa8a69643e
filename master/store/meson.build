master_sources += files(
  'corpus.c',
  'crashes.c',
  'database.c',
  'garbled.c',
  'journal.c',
  'list_queries.c',
  'maintenance.c',
  'model.c',
  'open.c',
  'paging.c',
  'schema.c',
  'store.c',
)

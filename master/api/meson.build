api_sources = files(
  'documents.c', 'http.c', 'json.c', 'knowledge_documents.c', 'routes.c', 'view.c',
)

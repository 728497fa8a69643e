api_sources = files(
  'access.c', 'connections.c', 'coverage.c', 'crashes.c', 'documents.c', 'http.c', 'json.c',
  'knowledge_documents.c', 'listen.c', 'lists.c', 'markdown.c', 'metrics.c', 'question.c',
  'remote.c', 'routes.c', 'sessions.c', 'source_map.c', 'timeline.c', 'view.c',
)

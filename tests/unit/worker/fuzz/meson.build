workshop = declare_dependency(
  link_with: static_library(
    'workshop', 'notebook.c', 'workshop.c', dependencies: [criterion, fuzz, worker_target],
  ),
  dependencies: [fuzz, worker_target],
)

unit_tests += {
  'learning': [files('dictionary_test.c', 'learning_test.c', 'selection_test.c'), [workshop]],
  'triage': [files('triage_test.c', 'verdict_test.c'), [workshop]],
  'properties': [files('properties_test.c'), [workshop]],
}

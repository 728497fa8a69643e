worker_sources += files(
  'coroutines.c',
  'derivation.c',
  'fingerprints.c',
  'grammar.c',
  'mock.c',
  'planner.c',
  'protocols.c',
  'sites.c',
  'stages.c',
  'sweep.c',
  'victims.c',
)

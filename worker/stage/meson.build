worker_sources += files(
  'comparisons.c',
  'coroutines.c',
  'derivation.c',
  'extremes.c',
  'fingerprints.c',
  'grammar.c',
  'planner.c',
  'recompile.c',
  'reentry.c',
  'retry.c',
  'sequence.c',
  'setting.c',
  'sites.c',
  'sources.c',
  'specimens.c',
  'stages.c',
  'substitution.c',
  'sweep.c',
  'victims.c',
  'walk.c',
)

subdir('protocol')

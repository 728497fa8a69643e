fuzzer_fixture = declare_dependency(
  link_with: static_library(
    'fuzzer_fixture', 'fake_sync.c', 'fuzzer_fixture.c', 'seed_fixture.c',
    dependencies: [criterion, worker],
  ),
  dependencies: worker,
)

subdir('corpus')
subdir('driver')
subdir('exec')
subdir('generate')
subdir('language')
subdir('learn')
subdir('minimize')
subdir('model')
subdir('mutate')
subdir('oracle')
subdir('program')
subdir('report')
subdir('seed')
subdir('stage')
subdir('sync')
subdir('triage')

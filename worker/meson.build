worker_sources = files(
  'job_slots.c',
  'threads.c',
  'worker.c',
)
subdir('program')
subdir('language')
subdir('model')
subdir('corpus')
subdir('generate')
subdir('mutate')
subdir('driver')
subdir('target')
subdir('exec')
subdir('report')
subdir('learn')
subdir('minimize')
subdir('outcome')
subdir('oracle')
subdir('triage')
subdir('stage')
subdir('fuzz')
subdir('retarget')
subdir('bisect')
subdir('check')
subdir('add')
subdir('seed')
subdir('sync')

worker_needs = [
  proto,
  cc.find_library('iberty'),
  cc.find_library('mbedcrypto'),
  cc.find_library('tree-sitter'),
  dependency('capstone'),
  dependency('dl'),
  dependency('jansson'),
  dependency('libcurl'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('libseccomp'),
  dependency('msgpack-c', 'msgpack'),
]
worker_library = static_library('worker', worker_sources, dependencies: worker_needs)
worker = declare_dependency(
  link_with: worker_library,
  dependencies: worker_needs,
)

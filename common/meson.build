common_needs = [
  cc.find_library('m'),
  dependency('inih'),
  dependency('libxxhash'),
  dependency('threads'),
]

# stb_ds's hash shifts into the sign bit, which UBSan would report in every test.
containers = static_library(
  'containers', 'containers.c',
  c_args: ['-fno-sanitize=shift'],
  include_directories: root,
)

common = declare_dependency(
  link_with: static_library(
    'common',
    files(
      'address.c',
      'buffer.c',
      'clock.c',
      'config.c',
      'cores.c',
      'encoding.c',
      'error.c',
      'files.c',
      'hash.c',
      'lease.c',
      'log.c',
      'memory.c',
      'mounts.c',
      'process.c',
      'rng.c',
      'shell_word.c',
      'strlist.c',
      'subprocess.c',
      'suggest.c',
      'token.c',
      'tree.c',
    ),
    link_with: containers,
    dependencies: common_needs,
    include_directories: root,
  ),
  dependencies: common_needs,
  include_directories: root,
)

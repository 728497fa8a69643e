project(
  'specular', 'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'werror=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2',
  '-Wno-missing-field-initializers',
  language: 'c',
)
# The code is kept free of clang's warnings. Another compiler's should not stop an installation.
if cc.get_id() != 'clang'
  add_project_arguments('-Wno-error', language: 'c')
endif
tools = get_option('tools')
if tools != ''
  add_project_arguments('-DTOOLS_PREFIX="@0@"'.format(tools), language: 'c')
endif
root = include_directories('.')

subdir('common')
subdir('proto')
subdir('web-static')
subdir('master')
subdir('worker')
subdir('cli')

specular = executable(
  'specular', 'cli/main.c',
  c_args: '-DSPECULAR_VERSION="@0@"'.format(meson.project_version()),
  dependencies: cli,
  install: true,
)

subdir('deploy/packaging')
subdir('tests/bench')
if get_option('unit_tests')
  subdir('tests/unit')
endif
if get_option('harnesses')
  subdir('tests/harnesses')
endif

# What `meson install` puts beside the executable.

prefix = get_option('prefix')
checkout = meson.project_source_root()
# worker/target/paths.c looks for this folder above the executable, whatever `datadir` is.
data = prefix / 'share/specular'
manual = prefix / get_option('datadir') / 'doc/specular'
bindir = prefix / get_option('bindir')
assert(bindir.startswith(prefix), 'bindir must lie in the prefix, or specular cannot find its data')

# Each keeps the path that it has in a checkout.
foreach folder : [
  'deploy/ccache',
  'deploy/git',
  'deploy/slurm',
  'deploy/sources',
  'deploy/targets',
  'deploy/extension',
  'deploy/wrappers',
  'worker/driver',
  'worker/languages',
]
  install_subdir(checkout / folder, install_dir: data / folder, strip_directory: true)
endforeach
meson.add_install_script('remove-stale', checkout)

install_data(checkout / 'README.md', checkout / 'CHANGELOG.md', install_dir: manual)
install_subdir(checkout / 'docs', install_dir: manual)

places = {'version': meson.project_version(), 'bindir': bindir, 'data': data, 'manual': manual}

page = configure_file(input: 'specular.1.in', output: 'without-commands.1', configuration: places)
custom_target(
  input: page,
  output: 'specular.1',
  command: [
    'bash', '-o', 'pipefail', '-c', '"$0" --manual | sed "/^.SH COMMANDS/r /dev/stdin" "$1"',
    specular, '@INPUT@',
  ],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1',
)

install_data(
  'specular.bash',
  rename: 'specular',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)

foreach unit : ['specular-master.service', 'specular-worker.service']
  configure_file(
    input: '../systemd' / unit + '.in',
    output: unit,
    configuration: places,
    install_dir: 'lib/systemd/system',
  )
endforeach
install_data('../systemd/specular.sysusers', rename: 'specular.conf', install_dir: 'lib/sysusers.d')

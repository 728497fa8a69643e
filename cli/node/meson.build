# The node's binary: one file that runs on any Linux. The linker drops all that its commands do not
# reach, so it needs neither libcurl nor libmicrohttpd, which cannot be linked statically.
# The archives go by their paths, since `link_with` would bring the shared libraries along.
archives = [cli_library, master_library, worker_library, proto_library, common_library, containers]
node_args = ['-Wl,--wrap=download,--strip-debug']
foreach library : archives
  node_args += library.full_path()
endforeach

executable(
  'specular', '../main.c', 'node.c',
  c_args: ['-DSPECULAR_NODE', '-DSPECULAR_VERSION="@0@"'.format(meson.project_version())],
  include_directories: root,
  dependencies: [static_libraries, cli.partial_dependency(compile_args: true, includes: true)],
  link_args: node_args,
  link_depends: archives,
  install: true,
  install_dir: 'lib/specular/node',
)

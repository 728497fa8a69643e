# A driver is linked with these when its target is built. For the loop they are compiled here, and
# embedded, so that a ready binary needs no compiler.
preload_sources = files(
  'child.c',
  'cleanup.c',
  'cmplog.c',
  'coverage.c',
  'experiment.c',
  'forkserver.c',
  'free_sites.c',
  'isolation.c',
  'leaks.c',
  'malloc.c',
  'mappings.c',
  'modules.c',
  'preload/breakpoints.c',
  'preload/edge_guards.c',
  'preload/edges.c',
  'preload/faults.c',
  'preload/flags.c',
  'preload/guard_malloc.c',
  'preload/loop.c',
  'preload/reset.c',
  'preload/streams.c',
  'preload/threads.c',
  'reply.c',
  'sites.c',
  'snapshot.c',
  'stack.c',
  'syscalls.c',
  'tracepoints.c',
)

foreach variant, flags : {'fast': ['-DDRIVER_FAST=1'], 'sanitized': []}
  preload = shared_module(
    'specular-' + variant,
    preload_sources,
    include_directories: root,
    c_args: flags + ['-DDRIVER_PRELOADED=1', '-fno-sanitize=all', '-fno-omit-frame-pointer'],
    # Restoring the snapshot would undo lazy binding after every script.
    link_args: ['-fno-sanitize=all', '-static-libgcc', '-Wl,-z,now,--strip-debug'],
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_sanitize=none', 'b_coverage=false', 'optimization=2'],
  )
  worker_sources += custom_target(
    input: preload,
    output: variant + '_image.inc',
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed -E "s/[0-9]+/&,/g"', '@INPUT@'],
    capture: true,
  )
endforeach

harnesses = {
  'driver': [fuzz, exec, worker_target],
  'language': [seed, fuzz, exec, worker_target],
  'program': [fuzz, exec, worker_target],
  'report': [exec, worker_target],
  'target': [worker_target],
  'wire': [proto],
}
programs = []
foreach name, needs : harnesses
  programs += executable(
    name, name + '.c', 'harness.c',
    dependencies: needs,
    link_args: '-fsanitize=fuzzer',
  )
endforeach
alias_target('harnesses', programs)

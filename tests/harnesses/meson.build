programs = []
foreach name : ['driver', 'language', 'program', 'report', 'target', 'wire']
  programs += executable(
    name, name + '.c', 'harness.c',
    dependencies: worker,
    link_args: '-fsanitize=fuzzer',
  )
endforeach
alias_target('harnesses', programs)

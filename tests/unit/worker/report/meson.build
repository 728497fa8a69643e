# Two builds of one buggy program, which differ in all that must not change a bucket.
toys = []
foreach name, flags : {
  'toy_interpreter': ['-O1', '-gdwarf-4', '-gdwarf-aranges', '-fno-pie', '-no-pie'],
  'toy_rebuilt': ['-O0', '-gdwarf-5', '-fpie', '-pie'],
}
  toys += custom_target(
    input: 'toy_interpreter.c',
    output: name,
    command: [
      cc.cmd_array(), flags, '-fsanitize=address,signed-integer-overflow',
      '-fno-sanitize-recover=all',
      '-fno-omit-frame-pointer', '-fno-optimize-sibling-calls', '@INPUT@', '-o', '@OUTPUT@',
    ],
  )
endforeach
# An engine as others may have built it.
foreach name, flags : {
  'engine_debug': ['-g', '-fsanitize=address'],
  'engine_lines': ['-gline-tables-only', '-fsanitize=address'],
  'engine_symbols': ['-fsanitize=address'],
  'engine_stripped': ['-s', '-fsanitize=address'],
  'engine_coverage': ['-g', '-fsanitize-coverage=trace-pc-guard'],
  'engine_undefined': ['-g', '-fsanitize=signed-integer-overflow'],
  'engine_plain': ['-pthread'],
}
  toys += custom_target(
    input: 'toy_engine.cc',
    output: name,
    command: [
      'clang', '-O1', flags, '-fno-exceptions', '-fno-optimize-sibling-calls', '@INPUT@',
      '-o', '@OUTPUT@',
    ],
  )
endforeach
report_testing = declare_dependency(
  compile_args: ['-DTOY_FOLDER="@0@"'.format(meson.current_build_dir())],
  sources: custom_target(input: toys, output: 'toys.h', command: ['touch', '@OUTPUT@']),
)
unit_tests += {
  'report': [
    files(
      'report_live_test.c',
      'report_test.c',
    ),
    [worker, report_testing],
  ],
}

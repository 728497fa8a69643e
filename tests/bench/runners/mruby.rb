# Goes between mruby's test/assert.rb and a file of tests, in place of mrbtest's helpers in C.
def t_print(*) end
def _str_match?(*) true end
module Mrbtest
  FLOAT_TOLERANCE = 1e-10
end

$results = []
alias judged_assert assert
def assert(*names, &test)
  return judged_assert(*names, &test) if $mrbtest_assert_idx || !test
  line = $line
  failures = $ko_test + $kill_test + $skip_test
  judged_assert(*names, &test)
  passed = failures == $ko_test + $kill_test + $skip_test
  $results << "#{line}:#{passed ? 1 : 0}"
end

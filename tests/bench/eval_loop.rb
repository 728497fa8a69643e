# The floor for mruby: evals a ten-statement program as many times as its argument says.
PROGRAM = <<RUBY
  v0 = [3, 1, 2]
  v1 = "some text"
  v2 = v0.reverse
  v3 = v1.upcase
  v4 = v0.push(4)
  v5 = {1 => v1}
  v6 = v5.keys
  v7 = v1.index("t")
  v8 = v2.first(2)
  v9 = v7 + 1
RUBY

Integer(ARGV[0]).times { eval(PROGRAM) }

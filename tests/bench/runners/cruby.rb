# Runs each test of a file of test/ruby, with Ruby's own assertions.
require "test/unit"

def run_tests(name)
  path = $LOAD_PATH.resolve_feature_path("ruby/#{name}").last
  require path
  suites = ObjectSpace.each_object(Class).select { |suite| suite < Test::Unit::TestCase }
  suites.flat_map { |suite|
    suite.public_instance_methods.grep(/^test/).filter_map { |test|
      file, line = suite.instance_method(test).source_location
      "#{line}:#{passes?(suite.new(test.to_s), test) ? 1 : 0}" if file == path
    }
  }
end

def passes?(instance, test)
  instance.setup
  begin
    instance.__send__(test)
  ensure
    instance.teardown
  end
  true
rescue Exception
  false
end

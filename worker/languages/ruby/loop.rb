# Serves Specular's requests in an interpreter without a driver: mruby and CRuby. The file has no
# variable at its top level, where a script would see it.
module SpecularLoop
  START = ['<specular', ':'].join.freeze
  FINISH = "#{START}end>\n".freeze
  RETURNED = "#{START}>#{FINISH}".freeze
  TOP_LEVEL = Object.const_defined?(:TOPLEVEL_BINDING) && TOPLEVEL_BINDING
  # Without bindings, a script's variables last only in a closure, which this line makes.
  CAPTURE = "SpecularLoop.scope = proc { eval(SpecularLoop.source) }\n".freeze
  # An object is old once it has lived through three, and a minor collection then passes it by.
  COLLECTIONS_TO_AGE = 4

  # A script may close the standard streams, or take methods from IO.
  INPUT = IO.new(0)
  OUTPUT = IO.new(1, 'w')
  class << INPUT
    alias take sysread
  end

  class << OUTPUT
    alias put syswrite
  end

  class << self
    attr_reader :source
    attr_writer :scope

    # The block evaluates `source` at the top level.
    def serve(&evaluator)
      @evaluator = evaluator
      $VERBOSE = nil if TOP_LEVEL
      OUTPUT.put("#{START}>sized#{FINISH}")
      while (head = read(9))
        @source = read(head[1, 8].to_i)
        OUTPUT.put(reply_to(head[0]))
      end
    end

    private

    def read(size)
      text = size == 0 ? '' : INPUT.take(size)
      TOP_LEVEL ? text.dup.force_encoding('UTF-8') : text
    rescue EOFError
      nil
    end

    def reply_to(kind)
      case kind
      when 'r', 'R' then run(kind == 'R')
      when 'q' then return "#{START}>#{query}#{FINISH}"
      when 'f' then @scope = nil
      else load_prelude
      end
      RETURNED
    rescue Exception => e # rubocop:disable Lint/RescueException
      failure(e)
    end

    def run(is_queried)
      @added_lines = is_queried && !TOP_LEVEL ? 1 : 0
      return (@scope = TOP_LEVEL.dup).eval(@source, 'script') if TOP_LEVEL

      @source = CAPTURE + @source if is_queried
      @evaluator.call
    end

    def query
      TOP_LEVEL ? @scope.eval(@source) : @scope&.call
    end

    def load_prelude
      run(false)
      @scope = nil
      # The first fiber maps the stacks of those that follow.
      Fiber.new { nil }.resume if TOP_LEVEL
      COLLECTIONS_TO_AGE.times { GC.start }
    end

    def failure(error)
      frame = (error.backtrace || []).reverse.find { |each| each.start_with?('script:') }
      line = frame ? frame[7, 9].to_i - @added_lines : 0
      "#{START}#{line}>#{error.class}: #{error.message}#{FINISH}"
    rescue Exception # rubocop:disable Lint/RescueException
      "#{START}0>Exception: #{FINISH}"
    end
  end
end

SpecularLoop.serve { eval(SpecularLoop.source, nil, 'script') } # rubocop:disable Security/Eval

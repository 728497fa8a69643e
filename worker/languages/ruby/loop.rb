# Serves Specular's requests in an interpreter without a driver. The prelude passes over all names
# that begin with Specular.
def self.specular_eval(specular_source) # a method has no variables of ours for a script to see
  eval(specular_source, nil, 'script') # rubocop:disable Security/Eval
end

# A script's variables last only in a closure, so one that a query follows begins with this.
module SpecularLoop
  SCOPE = 'SpecularLoop.scope = proc { |specular_query| eval(specular_query) }; '.freeze
  START = ['<specular', ':'].join.freeze
  FINISH = "#{START}end>\n".freeze
  INPUT = IO.new(0)
  OUTPUT = IO.new(1, 'w')

  class << self
    attr_writer :scope

    def reply(line, text)
      OUTPUT.syswrite("#{START}#{line}>#{text}#{FINISH}")
    end

    def read(size)
      text = size == 0 ? '' : INPUT.sysread(size)
      text += INPUT.sysread(size - text.bytesize) while text.bytesize < size
      text.respond_to?(:force_encoding) ? text.force_encoding('UTF-8') : text
    rescue EOFError
      nil
    end

    def line_of(error)
      frame = (error.backtrace || []).reverse.find { |each| each.start_with?('script:') }
      frame ? frame[7..-1].to_i : 0
    end

    def fail_with(error)
      reply(line_of(error), "#{error.class}: #{error.message}")
    rescue Exception # rubocop:disable Lint/RescueException
      reply(0, 'Exception: ')
    end

    def answer(query)
      @scope ? @scope.call(query) : ''
    end
  end
end

SpecularLoop.reply('', 'sized')
while (head = SpecularLoop.read(9))
  source = SpecularLoop.read(head[1, 8].to_i)
  begin
    text = ''
    case head[0]
    when 'r' then specular_eval(source)
    when 'R' then specular_eval(SpecularLoop::SCOPE + source)
    when 'q' then text = SpecularLoop.answer(source)
    when 'f' then SpecularLoop.scope = nil
    else
      specular_eval(source)
      GC.start
    end
  rescue Exception => e # rubocop:disable Lint/RescueException
    SpecularLoop.fail_with(e)
  else
    SpecularLoop.reply('', text)
  end
end

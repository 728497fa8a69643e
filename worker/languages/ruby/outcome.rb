# Records values in a form that mruby and CRuby print alike. A subclass may print itself as it
# likes, so only the built-in classes are looked into.
module SpecularOutcome
  ITEMS_MAX = 64
  DEPTH_MAX = 3
  BYTES_MAX = 200
  LETTERS = (0..255).map do |byte|
    byte < 32 || byte > 126 || [34, 63, 92].include?(byte) ? format('\\x%02x', byte) : byte.chr
  end
  @lines = []
  @turns = 0

  class << self
    def show(value)
      "#{kind_of(value)} #{text_of(value, 0)}"
    end

    def note(number, *values)
      @turns = -number if number < 0
      @turns -= 1 if number == 0
      return if @turns > 0

      @lines << number.to_s
      values.each { |value| @lines << show(value) }
    end

    def trace
      @turns = 0
      @lines.slice!(0, @lines.size).join("\n")
    end

    private

    def kind_of(value)
      return 'closure' if Proc === value
      return 'Object' unless Kernel === value

      name = (Module === value ? value : value.class).to_s
      name.start_with?('#') ? 'Object' : name
    end

    def quote(string)
      text = string.byteslice(0, BYTES_MAX).bytes.map { |byte| LETTERS[byte] }.join
      "\"#{text}\"#{"...#{string.bytesize}" if string.bytesize > BYTES_MAX}"
    end

    # An interpreter's own decimals may be what is wrong.
    def float(value)
      return value.to_s if value == 0 || !value.finite?

      fraction, exponent = Math.frexp(value)
      "#{Math.ldexp(fraction, 53).to_i}p#{exponent - 53}"
    end

    def text_of(value, depth)
      return '?' unless Kernel === value && !(Module === value)

      case value.class.to_s
      when 'Integer', 'NilClass', 'TrueClass', 'FalseClass' then value.inspect
      when 'Float' then float(value)
      when 'String' then quote(value)
      when 'Symbol' then ":#{quote(value.to_s)}"
      else compound(value, depth + 1)
      end
    end

    def compound(value, depth)
      return '?' if depth > DEPTH_MAX

      case value.class.to_s
      when 'Array' then "[#{list(value.first(ITEMS_MAX), value.size, depth)}]"
      when 'Hash' then "{#{list(value.to_a.first(ITEMS_MAX), value.size, depth - 1)}}"
      when 'Range' then "Range(#{list([value.begin, value.end, value.exclude_end?], 0, depth)})"
      when 'Rational' then "Rational(#{value.numerator}, #{value.denominator})"
      else '?'
      end
    end

    def list(items, size, depth)
      texts = items.map { |item| text_of(item, depth) }
      texts << "...#{size}" if size > ITEMS_MAX
      texts.join(', ')
    end
  end
end

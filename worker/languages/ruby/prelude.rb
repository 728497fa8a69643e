# Reflection for Ruby, in the part of the language that mruby and CRuby share.
module Specular
  # Records the methods that are called on it, and has none.
  class Probe < BasicObject
    instance_methods.each { |name| undef_method(name) if %i[== != ! equal?].include?(name) }

    # A further hook is a subclass of this.
    def class
      ::Specular::Probe
    end

    def respond_to_missing?(name, _private)
      ::Specular::CALLED << name
      false
    end

    def method_missing(name, *)
      ::Specular::CALLED << name
      nil
    end
  end

  CALLED = []
  KEYED = %i[key keyreq]
  LETTERS = [*'a'..'z', *'A'..'Z', '_']

  # Where a target has loaded libraries ahead, the one that a plain script must require for a name.
  LIBRARIES = $libraries || {}

  # The name of each module that exists before any script runs, by its id.
  NAMES = {}
  ObjectSpace.each_object(Module) do |built_in|
    name = built_in.to_s
    NAMES[built_in.__id__] = name unless name.start_with?('#', 'Specular')
  end

  class << self
    def globals
      constants = Object.constants - %i[Specular SpecularLoop]
      variables = global_variables.select { |name| LETTERS.include?(name.to_s[1]) } - [:$libraries]
      functions = Kernel.singleton_methods.select { |name| LETTERS.include?(name.to_s[0]) }
      lines = (constants + variables).map { |name| "global\t\t#{global_name(name)}" }
      lines += functions.map { |name| line('function', '', name, Kernel.method(name)) }
      lines.join("\n")
    end

    def types(*values)
      answer = ''
      answer += "#{type_of(values.shift)}\n" until values.empty?
      answer
    end

    def describe(value, outline: false)
      @outline = outline
      return describe_module(value).join("\n") if Module === value

      instance_lines(built_in_class(value)).join("\n")
    end

    def probe
      Probe.new
    end

    def hooks
      CALLED.slice!(0, CALLED.size).join("\n")
    end

    private

    def built_in(subject)
      subject = subject.superclass until subject.nil? || NAMES[subject.__id__]
      subject || Object
    end

    def built_in_class(value)
      Kernel === value ? built_in(value.class) : BasicObject
    end

    def type_of(value)
      return NAMES[built_in_class(value).__id__] unless Module === value
      return "Class##{NAMES[built_in(value).__id__]}" if Class === value

      NAMES[value.__id__] ? "Module##{NAMES[value.__id__]}" : 'Module'
    end

    def global_name(name)
      LIBRARIES[name] ? "(require '#{LIBRARIES[name]}'; #{name})" : name
    end

    def method_name(kind, name)
      return name unless LIBRARIES[name]

      "#{'Kernel.' if kind == 'function'}tap { require '#{LIBRARIES[name]}' }.#{name}"
    end

    # Of the integer constants that have one value, one is enough.
    def constant_names(subject)
      Module.instance_method(:constants).bind(subject).call(false).uniq do |name|
        value = subject.const_get(name)
        Integer === value ? value : name
      rescue ScriptError, StandardError
        name
      end
    end

    def line(kind, owner, name, callable)
      name = method_name(kind, name)
      return [kind, owner, name].join("\t") if @outline

      arity = callable.arity
      names = callable.parameters.map { |mode, key| KEYED.include?(mode) ? "#{key}:" : '' }
      fields = arity < 0 ? [-arity - 1, -1] : [arity, arity]
      [kind, owner, name, *fields, *names].join("\t")
    end

    def method_lines(holder, owner, names)
      names.map do |name|
        text = name.to_s
        is_setter = text.end_with?('=') && LETTERS.include?(text[0])
        next "setter\t#{owner}\t#{text.chop}" if is_setter

        line('method', owner, name, holder.instance_method(name))
      end
    end

    def instance_lines(subject)
      left = subject.instance_methods
      lines = subject.ancestors.select { |ancestor| NAMES[ancestor.__id__] }.map do |ancestor|
        own = ancestor.instance_methods(false) & left
        left -= own
        method_lines(subject, NAMES[ancestor.__id__], own)
      end
      lines.flatten
    end

    def describe_module(value)
      subject = Class === value ? built_in(value) : value
      return instance_lines(Module) unless NAMES[subject.__id__]

      owner = type_of(subject)
      lines = constant_names(subject).map { |name| "constant\t#{owner}\t#{name}" }
      lines = [] if subject == Object
      lines += class_lines(subject, owner) if Class === subject
      lines + singleton_lines(subject) + instance_lines(subject.class)
    end

    # What these two do depends on the class alone, so each class owns its own.
    def class_lines(subject, owner)
      lines = ["method\t#{owner}\tallocate\t0\t0"]
      subject.respond_to?(:new) ? lines << "constructor\t#{owner}\tnew" : lines
    end

    def singleton_lines(subject)
      holders = Class === subject ? subject.ancestors.grep(Class) : [subject]
      lines = holders.map do |holder|
        names = holder.singleton_methods(false) - [:new]
        method_lines(holder.singleton_class, type_of(holder), names)
      end
      lines.flatten
    end
  end
end

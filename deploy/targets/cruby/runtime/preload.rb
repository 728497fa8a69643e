# Loads every extension before the first script, since a script that loaded one would spend all its
# time on that. A script must still say `require` to run on a plain ruby, so $libraries tells the
# prelude which feature each new constant, and each new method of a core class, comes from.
libraries = $libraries = {}

feature = nil
core = ObjectSpace.each_object(Module).to_h { |known| [known, true] }
note = ->(owner, names) { names.each { |name| libraries[name] ||= feature } if core[owner] }
watchers = {
  method_added: proc { |name| note.call(self, [name]) },
  singleton_method_added: proc { |name| note.call(self, [name]) },
  included: proc { |base| note.call(base, instance_methods) }
}
watcher = Module.new { watchers.each { |name, body| private define_method(name, body) } }
Module.prepend(watcher)

File.foreach("#{__dir__}/extensions", chomp: true) do |name|
  # With its suffix, a second `require` finds it without searching the disk.
  feature = File.exist?("#{__dir__}/lib/#{name}.rb") ? name : "#{name}.so"
  known = Object.constants
  require feature
  note.call(Object, Object.constants - known)
  libraries.each_key { |key| libraries[key] = feature if key.match?(/\A(?=[A-Z])(?i:#{name})\z/) }
rescue LoadError
  # It is a part of another, which has loaded it.
end
watchers.each_key { |name| watcher.remove_method(name) }

File.foreach("#{__dir__}/encodings", chomp: true) { |name| require name }
# The first fiber maps the stacks of those that follow.
Fiber.new { nil }.resume

-- Reflection for Lua 5.1 and later. A script may replace any global, so all are kept in locals.
local _G, next, rawget, select, setmetatable, type = _G, next, rawget, select, setmetatable, type
local concat, sort, status, tostring = table.concat, table.sort, coroutine.status, tostring
local metatable_of = debug.getmetatable
local number_type = math.type or function(number)
  return number % 1 == 0 and "integer" or "float"
end

local function sorted_names(holder)
  local names = {}
  for name in next, holder do
    if type(name) == "string" then names[#names + 1] = name end
  end
  sort(names)
  return names
end

local global_names = sorted_names(_G)

-- Each library is a type of its own. _G is not one: its fields are the globals.
local module_types = {}
for name, module in next, package.loaded do
  if type(module) == "table" and module ~= _G then module_types[module] = "Module#" .. name end
end
-- So is a table of functions in a library, which is how a module offers a class.
for _, name in next, sorted_names(package.loaded) do
  local module = package.loaded[name]
  for _, key in next, module_types[module] and module ~= package and sorted_names(module) or {} do
    local field = rawget(module, key)
    if type(field) == "table" and field ~= _G and not module_types[field] then
      module_types[field] = "Module#" .. name .. "." .. key
    end
  end
end

local function type_of(value)
  local kind = type(value)
  if kind == "number" then return number_type(value) end
  if kind == "table" then return module_types[value] or kind end
  local metatable = kind == "userdata" and metatable_of(value)
  local name = metatable and (rawget(metatable, "__name") or rawget(metatable, "__metatable"))
  return type(name) == "string" and name or kind
end

-- Lua knows no arity of a C function, so its errors have to tell.
local function add_line(lines, ...)
  lines[#lines + 1] = concat({ ... }, "\t")
end

local function add_functions(lines, kind, owner, holder)
  if type(holder) ~= "table" then return end
  for _, name in next, sorted_names(holder) do
    if type(rawget(holder, name)) == "function" then add_line(lines, kind, owner, name) end
  end
end

local function globals()
  local lines = {}
  for _, name in next, global_names do
    add_line(lines, "global", "", name)
    if type(rawget(_G, name)) == "function" then add_line(lines, "function", "", name) end
  end
  return concat(lines, "\n")
end

local function types(...)
  local values = { ... }
  for i = 1, select("#", ...) do values[i] = type_of(values[i]) end
  return concat(values, "\n")
end

local function describe(value)
  local lines, owner, metatable = {}, type_of(value), metatable_of(value)
  if module_types[value] then
    add_functions(lines, "static_method", owner, value)
    for _, name in next, sorted_names(value) do add_line(lines, "constant", owner, name) end
  elseif owner == "function" then
    add_line(lines, "call", owner, "call")
  elseif metatable and owner ~= "table" then
    add_functions(lines, "method", owner, rawget(metatable, "__index"))
  end
  return concat(lines, "\n")
end

local function state(value)
  if type(value) == "thread" then return status(value) end
  if type(value) ~= "table" then return tostring(value) end
  local parts = {}
  for key, field in next, value do
    parts[#parts + 1] = type(key) .. (type(field) == "number" and field or type(field))
  end
  return concat(parts, " ") .. type(metatable_of(value))
end

-- Metamethods are looked up raw, so a probe has to have each one that it wants to hear of.
local called, recorder = {}, {}
for event in ([[index newindex call len eq lt le concat unm add sub mul div mod pow idiv band bor
                bxor shl shr bnot close pairs tostring]]):gmatch("%a+") do
  local name = "__" .. event
  recorder[name] = function()
    called[name] = true
    if event == "len" then return 2 end
  end
end

-- Each has a metatable of its own, since a further hook is added to that.
local function probe()
  local own = {}
  for name, record in next, recorder do own[name] = record end
  return setmetatable({}, own)
end

local function hooks()
  local names = sorted_names(called)
  called = {}
  return concat(names, "\n")
end

rawset(_G, "Specular", {
  globals = globals, types = types, describe = describe, state = state,
  probe = probe, hooks = hooks,
})

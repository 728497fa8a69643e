-- Records values in a form that every Lua prints alike. It runs no metamethod.
local next, rawget, select, type = next, rawget, select, type
local concat, sort, format, gsub, sub = table.concat, table.sort, string.format, string.gsub,
  string.sub
local byte, tostring, getinfo, number_type = string.byte, tostring, debug.getinfo, math.type
local ITEMS_MAX, DEPTH_MAX, BYTES_MAX = 64, 3, 200

local function escape(letter)
  return format("\\x%02x", byte(letter))
end

local function kind_of(value)
  local kind = type(value)
  if kind == "function" and getinfo(value, "S").what ~= "C" then return "closure" end
  if kind ~= "number" then return kind end
  if number_type then return number_type(value) end
  return value % 1 == 0 and value > -2 ^ 53 and value < 2 ^ 53 and 1 / value ~= -1 / 0
    and "integer" or "float"
end

local function text_of(value, depth)
  local kind = kind_of(value)
  if kind == "integer" then return format("%d", value) end
  if kind == "float" then return value ~= value and "nan" or format("%.16e", value) end
  if kind == "nil" or kind == "boolean" then return tostring(value) end
  if kind == "string" then
    local text = gsub(sub(value, 1, BYTES_MAX), '[^ !#->@-[%]_-~^]', escape)
    return '"' .. text .. '"' .. (#value > BYTES_MAX and "..." .. #value or "")
  end
  if kind ~= "table" or depth == DEPTH_MAX then return "?" end
  local count, listed, keyed = 0, {}, {}
  for _, field in next, value do
    count = count + 1
    if kind_of(field) == "function" then return "?" end
  end
  while #listed < ITEMS_MAX and rawget(value, #listed + 1) ~= nil do
    listed[#listed + 1] = text_of(rawget(value, #listed + 1), depth + 1)
  end
  if count > ITEMS_MAX then return "{" .. concat(listed, ", ") .. " ..." .. count .. "}" end
  for key, field in next, value do
    if count > #listed and not listed[key] then
      keyed[#keyed + 1] = "[" .. text_of(key, depth + 1) .. "] = " .. text_of(field, depth + 1)
    end
  end
  sort(keyed)
  for i = 1, #keyed do listed[#listed + 1] = keyed[i] end
  return "{" .. concat(listed, ", ") .. "}"
end

local function show(value)
  return kind_of(value) .. " " .. text_of(value, 0)
end

local lines, turns = {}, 0

local function note(number, ...)
  turns = number < 0 and -number or number == 0 and turns - 1 or turns
  if turns > 0 then return end
  lines[#lines + 1] = format("%d", number)
  for i = 1, select("#", ...) do lines[#lines + 1] = show((select(i, ...))) end
end

local function trace()
  local text = concat(lines, "\n")
  lines, turns = {}, 0
  return text
end

rawset(_G, "SpecularOutcome", { show = show, note = note, trace = trace })

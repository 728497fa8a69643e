-- Serves Specular's requests in an interpreter without a driver: Lua 5.1 and later, and LuaJIT.
-- A script may replace any global, so all are kept in locals. Its variables are globals, which a
-- query sees.
local _G, next, rawset, setmetatable, tonumber, type, xpcall =
  _G, next, rawset, setmetatable, tonumber, type, xpcall
local compile, collect = rawget(_G, "loadstring") or load, collectgarbage
local input, output, sub = io.stdin, io.stdout, string.sub
local read, write, flush = input.read, output.write, output.flush
local frame_at, set_hook = debug.getinfo, debug.sethook

local START, END = "<specular" .. ":", "<specular" .. ":end>\n"
local RETURNED = START .. ">" .. END
-- Asking for a mode of the collector is the only way to hear which one it was in.
local _, collector_mode = pcall(collect, "incremental")
local has_modes = collector_mode == "incremental" or collector_mode == "generational"
local lasting, failed_line = {}, 0

local function reply(text)
  write(output, text)
  flush(output)
end

-- Finding a level takes time in proportion to it, and an overflowed stack has 200,000.
local function note_line(message)
  local present, absent = 1, 8
  while frame_at(absent, "") do present, absent = absent, absent * 2 end
  while absent - present > 4 do
    local middle = present + (absent - present - (absent - present) % 2) / 2
    if frame_at(middle, "") then present = middle else absent = middle end
  end
  for level = absent - 1, present > 8 and present - 8 or 1, -1 do
    local frame = frame_at(level, "Sl")
    if frame and frame.source == "=script" then
      failed_line = frame.currentline
      break
    end
  end
  return message
end

local function evaluate(source, is_query)
  local chunk, message = compile(source, "=script")
  if not chunk then return START .. "0>SyntaxError: " .. message .. END end
  failed_line = 0
  local ok, value = xpcall(chunk, note_line)
  set_hook()
  if ok and not is_query then return RETURNED end
  value = type(value) == "string" and value or ""
  return START .. (ok and ">" or failed_line .. ">RuntimeError: ") .. value .. END
end

local function reset_collector()
  collect("restart")
  if has_modes then collect(collector_mode --[[@as "incremental"|"generational"]]) end
  collect()
end

local function remember()
  for name, value in next, _G do lasting[name] = value end
  reset_collector()
end

local function forget()
  setmetatable(_G, nil)
  for name in next, _G do rawset(_G, name, nil) end
  for name, value in next, lasting do rawset(_G, name, value) end
  reset_collector()
  return RETURNED
end

math.randomseed(0)
remember()
reply(START .. ">sized" .. END)
while true do
  local head = read(input, 9)
  if not head then break end
  local kind, size = sub(head, 1, 1), tonumber(sub(head, 2))
  local source = size > 0 and read(input, size) or ""
  local text = kind == "q" and evaluate("return " .. source, true)
    or kind == "f" and forget()
    or evaluate(source)
  if kind == "l" then remember() end
  reply(text)
end

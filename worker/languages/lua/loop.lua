-- Serves Specular's requests in an interpreter without a driver. A script may replace any global, so
-- all are kept in locals. Its variables are globals, which a query sees.
local _G, next, rawset, setmetatable, tonumber, type, xpcall =
  _G, next, rawset, setmetatable, tonumber, type, xpcall
local compile, collect = rawget(_G, "loadstring") or load, collectgarbage
local input, output, sub = io.stdin, io.stdout, string.sub
local read, write, flush = input.read, output.write, output.flush
local frame_of, set_hook = debug.getinfo, debug.sethook

local START, END = "<specular" .. ":", "<specular" .. ":end>\n"
local DEPTH_MAX = 200
local lasting, failed_line = {}, 0

local function reply(line, text)
  write(output, START, line, ">", text, END)
  flush(output)
end

local function note_line(message)
  for level = 2, DEPTH_MAX do
    local frame = frame_of(level, "Sl")
    if not frame then break end
    if frame.what == "main" and frame.source == "=script" then failed_line = frame.currentline end
  end
  return message
end

local function evaluate(source)
  local chunk, message = compile(source, "=script")
  if not chunk then return 0, "SyntaxError: " .. message end
  failed_line = 0
  local ok, value = xpcall(chunk, note_line)
  set_hook()
  value = type(value) == "string" and value or ""
  if ok then return "", value end
  return failed_line, "RuntimeError: " .. value
end

local function remember()
  for name, value in next, _G do lasting[name] = value end
  collect()
end

local function forget()
  setmetatable(_G, nil)
  for name in next, _G do rawset(_G, name, nil) end
  for name, value in next, lasting do rawset(_G, name, value) end
  collect("restart")
  collect()
end

math.randomseed(0)
remember()
reply("", "sized")
while true do
  local head = read(input, 9)
  if not head then break end
  local kind, size = sub(head, 1, 1), tonumber(sub(head, 2))
  local source = size > 0 and read(input, size) or ""
  if kind == "f" then forget() end
  local line, text = evaluate(kind == "q" and "return " .. source or source)
  if kind == "l" then remember() end
  reply(line, text)
end

-- Comes before every script.
--
-- KEYS[1] is the namespace's anchor, a key that never exists. It routes the script in a Cluster,
-- and because it is always missing, a slot that is migrating refuses the script whole instead of
-- failing it halfway. ARGV[1] is the request, as JSON. Jobs travel in later arguments, as bytes.

local prefix = string.sub(KEYS[1], 1, -1 - #'reverk:anchor')
local ARGV, unpack = ARGV, unpack
local request = cjson.decode(ARGV[1])

-- `assembly.rs` defines these two. `file_starts` gives { lines before it, name } for each file.
local run_file, file_starts
local loaded = {}

-- Gives what another file under `src/store` returns. The file runs when it is first required.
-- `build.rs` has put its number in place of its name.
local function require(file)
  if not loaded[file] then loaded[file] = run_file(file) or true end
  return loaded[file]
end

-- Redis names a line of the whole script, which is in no file.
local function name_file(ok, ...)
  if ok then return true, ... end
  local line, message = string.match(tostring((...)), '^@?user_script:(%d+): (.*)$')
  if not line then return false, ... end
  local file
  for _, start in ipairs(file_starts()) do
    if start[1] < tonumber(line) then file = start end
  end
  return false, string.format('%s at %s.lua:%d', message, file[2], line - file[1])
end

local plain_pcall = pcall
local function pcall(...) return name_file(plain_pcall(...)) end

-- A function to call once the script's body has run, even if that failed.
local before_reply

-- Under pcall, errors reach the caller as they were raised, on every version of Redis.
local function run(main)
  local ok, reply = pcall(run_file, main)
  if before_reply then
    local is_done, problem = pcall(before_reply)
    if ok and not is_done then ok, reply = false, problem end
  end
  if ok then return reply end
  return redis.error_reply(tostring(reply))
end

local function key(name, part)
  return part and prefix .. name .. ':' .. part or prefix .. name
end

local function in_progress_key(queue, node) return key('inprogress', queue .. ':' .. node) end
local function node_queues_key(node) return key('verk:node', node .. ':queues') end

-- redis.call, with errors that name the key and the caller's line.
local redis_pcall, type = redis.pcall, type
local function call(command, target, ...)
  local reply = redis_pcall(command, target, ...)
  if type(reply) == 'table' and reply.err then
    error(reply.err .. ' (' .. command .. ' ' .. target .. ')', 2)
  end
  return reply
end

-- Lua would print large numbers with an exponent.
local function whole(number) return string.format('%.0f', number) end

-- A reply whose fields are read by name.
local function named(fields)
  local reply = {}
  for name, value in pairs(fields) do
    reply[#reply + 1] = name
    reply[#reply + 1] = value
  end
  return reply
end

-- Epoch seconds. A script happens at one moment, so Redis is asked once.
local moment
local function now()
  if not moment then
    local time = redis.call('TIME')
    moment = time[1] + time[2] / 1e6
  end
  return moment
end

-- Fails if the Redis user may not run this command, which adds to a key. For a script that has to
-- remove a job before it can write the job's destination.
local function require_command(command, ...)
  call(command, KEYS[1], ...)
  call('DEL', KEYS[1])
end

-- Over maxmemory, Redis refuses a script only if its first write can grow memory. Scripts that
-- drain the backlog begin with this one. On a replica it fails before anything has changed.
local function allow_over_maxmemory() call('DEL', KEYS[1]) end


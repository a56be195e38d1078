-- The exchange of a node that gets its jobs one by one, and so sends one for nearly each: it drops the
-- oldest jobs of a watched list, and takes none. A script that runs now and then finds nothing in the
-- processor's cache, so this one has no prelude, reads no JSON and makes up no key.
--
-- It makes the checks of `session.lua`. `acknowledge.rs` lists the arguments, of which the last are the jobs.
-- Reply: nil if a check has failed, and nothing has changed; else a complaint, which is mostly empty.

local call, try, arguments = redis.call, redis.pcall, ARGV
local epoch, last_step, step, node, session, taken_field, taken, list, least_length, held = unpack(arguments, 1, 10)
local FIRST_COUNTER, FIRST_JOB = 11, 14
local count = #arguments + 1 - FIRST_JOB

local state, length = try('HMGET', session, 'epoch', 'step', taken_field), tonumber(try('LLEN', list))
if state[1] ~= epoch or (state[2] or '0') ~= last_step or (state[3] or 0) - taken < 0 then return false end
if not length or length - least_length < 0 then return false end

local complaint = ''
local function write(command, target, ...)
  local reply = try(command, target, ...)
  if type(reply) == 'table' then complaint = reply.err .. ' (' .. command .. ' ' .. target .. ')' end
end

if count > 0 then
  local oldest = call('LRANGE', list, -count, '-1')
  for i = 1, count do
    if oldest[i] ~= arguments[#arguments + 1 - i] then return false end
  end
  -- As the first write, this one passes even over maxmemory.
  if try('LTRIM', list, '0', -count - 1).err then return false end
  call('HSET', session, 'step', step)
  for i = FIRST_COUNTER, FIRST_JOB - 1 do write('INCRBY', arguments[i], count) end
end
if length > count then write('HSET', held, node, length - count) else write('HDEL', held, node) end
return (count > 0 or complaint == '') and complaint

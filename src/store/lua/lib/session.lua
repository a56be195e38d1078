-- A node names its jobs by their position in its in-progress list, counted from 1 at the right,
-- which is far cheaper than sending them back. These two checks make that safe.

-- Whatever may have changed the list behind the node's back also ends its epoch. The step is
-- recorded so that, if the reply is lost, the node can learn whether the request ran.
local function enter_session()
  local session = key('reverk:session', request.node)
  if call('HGET', session, 'epoch') ~= request.epoch then return false end
  if request.step then call('HSET', session, 'step', request.step) end
  return true
end

-- The list's length, or nil if something other than our scripts, such as Verk's reaper, changed it.
local function trusted_length(queue)
  local length = call('LLEN', in_progress_key(queue, request.node))
  local recorded = call('HGET', key('reverk:held', queue), request.node)
  return length == (tonumber(recorded) or 0) and length or nil
end

local function remove_positions(list, positions)
  if #positions == 0 then return end
  -- The epoch is random, so no job has these bytes.
  local tombstone = '\0' .. request.epoch
  for _, position in ipairs(positions) do call('LSET', list, -position, tombstone) end
  call('LREM', list, -#positions, tombstone)
end

-- A broken counter must not hold up a job, so it is only reported.
local complaint = ''
local function count(name, queue, amount)
  if amount == 0 then return end
  for _, counter in ipairs({ key(name), key(name, queue), key(name, request.day) }) do
    local ok, problem = pcall(call, 'INCRBY', counter, amount)
    if not ok then complaint = problem end
  end
end


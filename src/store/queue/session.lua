-- A node names its jobs by their position in its in-progress list, counted from 1 at the right,
-- which is far cheaper than sending them back. These two checks make that safe.

local session = key('reverk:session', request.node)

-- Our reapers end the epoch before they change a list, though Verk's does not. A server that has
-- gone back in time, by a restart or a failover, has an earlier step than the node knows.
local function is_session_current()
  local state = call('HMGET', session, 'epoch', 'step')
  return state[1] == request.epoch and (tonumber(state[2]) or 0) == request.last_step
end

-- If the reply is lost, the node learns from this whether the request ran.
local function record_step()
  if request.step then call('HSET', session, 'step', whole(request.step)) end
end

-- The sum of the tokens that waits for the queue's jobs have left: see `fetcher/waits.rs`.
local function sum_of_waits(queue)
  return tonumber(call('HGET', require('fleet/liveness').own_nodes, request.node .. ':' .. queue)) or 0
end

-- The list's length, or nil if the list is not as the node expects. `expected` has queue, length,
-- taken, is_watched?, waits?, digests? and slots?, which `messages.rs` describes.
local function trusted_length(expected)
  local list = in_progress_key(expected.queue, request.node)
  local length = call('LLEN', list)
  if length < expected.length or (length > expected.length and not expected.is_watched) then return nil end
  if expected.waits and expected.waits ~= sum_of_waits(expected.queue) then return nil end
  if expected.taken > 0 and (tonumber(call('HGET', session, 'taken:' .. expected.queue)) or 0) < expected.taken then
    return nil
  end
  for _, digest in ipairs(expected.digests or {}) do
    if redis.sha1hex(call('LINDEX', list, -digest[1])) ~= digest[2] then return nil end
  end
  return length
end

-- `positions` are in order, up or down.
local function remove_positions(list, positions)
  local removed, oldest = #positions, 0
  if removed == 0 then return end
  local first, step = 1, 1
  if positions[1] > positions[removed] then first, step = removed, -1 end
  if math.max(positions[1], positions[removed]) == removed then oldest = removed end
  while positions[first + step * oldest] == oldest + 1 do oldest = oldest + 1 end
  if oldest < removed then
    -- The epoch is random, so no job has these bytes.
    local tombstone = '\0' .. request.epoch
    -- A user who may not do these finds out before any change.
    call('LREM', KEYS[1], 1, tombstone)
    if oldest > 0 then call('LTRIM', KEYS[1], '0', '0') end
    for i = oldest, removed - 1 do call('LSET', list, -positions[first + step * i], tombstone) end
    call('LREM', list, oldest - removed, tombstone)
  end
  if oldest > 0 then call('LTRIM', list, '0', -oldest - 1) end
end

-- A broken counter must not hold up a job, so it is only reported.
local report = { complaint = '' }
local function count(name, queue, amount)
  if amount == 0 then return end
  amount = whole(amount)
  for _, counter in ipairs({ key(name), key(name, queue), key(name, request.day) }) do
    local ok, problem = pcall(call, 'INCRBY', counter, amount)
    if not ok then report.complaint = problem end
  end
end

return {
  count = count,
  is_session_current = is_session_current,
  remove_positions = remove_positions,
  trusted_length = trusted_length,
  record_step = record_step,
  report = report,
  session = session,
  sum_of_waits = sum_of_waits,
}

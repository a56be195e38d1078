local sequence_key = require('sequence/entries').sequence_key

-- The fast path, for jobs that have succeeded and have no feature but their sequence. Where the next
-- job has none either, no hook has anything to do, so two commands for each job and one push for each
-- queue are all. A move has id and sequence, and is marked `is_written` if it was served here.
local function advance_quickly(moves)
  local stem, arrivals, emptied, bytes_left = sequence_key(''), {}, {}, 1024 * 1024
  local index, has_index = key('reverk:sequences'), nil
  local find, sub, match, redis_pcall = string.find, string.sub, string.match, redis.pcall

  -- Whatever is wrong with a key, the ordinary path reports.
  local function arrivals_of(queue)
    if arrivals[queue] == nil then arrivals[queue] = tonumber(redis_pcall('LLEN', key('queue', queue))) and {} or false end
    return arrivals[queue]
  end

  for i = #moves, 1, -1 do
    local move = moves[i]
    if move.sequence and bytes_left > 0 then
      local list, id = stem .. move.sequence, move.id
      local entries = redis_pcall('LRANGE', list, '0', '1')
      local first, second, target, item = entries[1], entries[2], nil, nil
      bytes_left = bytes_left - (second and #second or 0)
      if not first or sub(first, 3, #id + 3) ~= id .. '"' or find(id, '\\', 1, true) then
        target = nil
      elseif second then
        local queue, start = match(second, '^%["[^"\\]*","([^"\\]*)",%a+%]\n()')
        target, item = queue and arrivals_of(queue), queue and sub(second, start)
      else
        has_index = has_index or tonumber(redis_pcall('ZCARD', index))
        target, item = has_index and emptied, move.sequence
      end
      if target and redis_pcall('LTRIM', list, '1', '-1').ok then
        target[#target + 1], move.is_written = item, true
      end
    end
  end

  for queue, jobs in pairs(arrivals) do
    if jobs and #jobs > 0 then
      call('LPUSH', key('queue', queue), unpack(jobs))
      redis_pcall('SADD', key('queues'), queue)
    end
  end
  if #emptied > 0 then call('ZREM', index, unpack(emptied)) end
end

return { advance_quickly = advance_quickly }

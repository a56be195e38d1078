-- Release c80ce06 reads `reverk:work` and `reverk:sequences` as sorted sets before it moves a job with
-- features. Once they are strings it gets an error, and leaves the job where it is.

local work = require('lifecycle/work')

local fences = {
  -- The sequences that are left to convert, and the ids of the jobs whose turn it is.
  SEQUENCES = key('reverk:migration', 'sequences'),
  FIRSTS = key('reverk:migration', 'firsts'),
}

-- Empties a sorted set a little at a time, since Redis would stall to free a large one. Returns a
-- cursor if some of it is left.
function fences.drain(set, visit)
  while redis.call('TYPE', set).ok == 'zset' do
    if not work.has_room() then return '' end
    local rows = call('ZRANGE', set, 0, 99, 'WITHSCORES')
    for i = 1, visit and #rows or 0, 2 do visit(rows[i], rows[i + 1]) end
    call('ZREMRANGEBYRANK', set, 0, 99)
    work.spend(#rows / (visit and 2 or 10))
  end
end

local function close(name, visit)
  local cursor = fences.drain(key(name), visit)
  if not cursor then call('SET', key(name), 'migrated') end
  return cursor
end

-- All the work that is left can be read from the records, but for batches that are half deleted.
function fences.close_work_list()
  return close('reverk:work', function(item)
    local id = string.match(item, '^expire:(.*)$')
    if id then work.at('batch', id, 0) end
  end)
end

function fences.close_sequence_index()
  return close('reverk:sequences', function(name, since)
    call('ZADD', fences.SEQUENCES, since, name)
    local first = require('migration/entries').first_id(name)
    if first then call('ZADD', fences.FIRSTS, 0, first) end
  end)
end

-- The old list of ended batches has an expiry, which only a new key is rid of.
function fences.clear_ended_batches() return fences.drain(key('reverk:batches-ended')) end

function fences.clear_firsts() return fences.drain(fences.FIRSTS) end

return fences

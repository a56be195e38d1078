-- Takes from a queue that has a pause, a limit, crash records, or jobs in the lists of a feature.

local dispatch = require('features/dispatch')
local left = require('queue/take').left
local crash_records = require('poison/crashes').crash_records
local crashes_key = require('poison/crashes').crashes_key
local free_slots = require('queue/free_slots').free_slots
local move_jobs = require('queue/take').move_jobs
local take_jobs = require('queue/take').take_jobs
local rate_allowance = require('shared/rate').rate_allowance

local node = request.node

local function take_in_turns(turns, asked, list, wanted)
  local jobs, bytes = turns.take(list, wanted, asked.take_limited, left.bytes)
  left.jobs, left.bytes = left.jobs - #jobs, left.bytes - bytes
  local plain_jobs = math.min(turns.plain_jobs, wanted - #jobs)
  if plain_jobs > 0 then
    for _, job in ipairs(move_jobs(asked, list, plain_jobs)) do table.insert(jobs, job) end
  end
  return jobs
end

local function take(asked, length, reply)
  local queue = asked.queue
  local paused = key('reverk:paused', queue)
  local found = call('EXISTS', paused, paused, dispatch.mark_key(queue))
  if found >= 2 then return 'paused' end
  local turns = found == 1 and dispatch.begin(queue, node, math.min(asked.take, left.jobs))
  reply.turns = turns
  local waiting = turns and turns.is_ready() and math.huge or call('LLEN', key('queue', queue))
  if waiting == 0 then return 'empty' end
  local wanted = math.min(asked.take, left.jobs, waiting)
  if wanted == 0 or left.bytes <= 0 then return 'more' end

  local record_starts, wait
  local limit, rate = call('GET', key('reverk:limit', queue)), call('GET', key('reverk:rate', queue))
  if limit or rate then wanted = math.min(wanted, asked.take_limited) end
  if wanted == 0 then return 'saturated' end
  -- With shards, the node has already borrowed its slots and starts from shard 0.
  if request.lent and (limit or rate) then
    wanted, limit, rate = math.min(wanted, request.lent[queue] or 0), nil, nil
  end
  if limit then wanted = math.min(wanted, free_slots(queue, node, limit, length)) end
  if rate and wanted > 0 then wanted, wait, record_starts = rate_allowance(queue, rate, wanted) end
  if wanted <= 0 then return 'limited', whole(wait or 0) end
  local has_crashes = call('HLEN', crashes_key(queue)) > 0

  take_jobs(queue, reply, function(list)
    return turns and take_in_turns(turns, asked, list, wanted) or move_jobs(asked, list, wanted)
  end)
  local suspects = 0
  if has_crashes then reply.crashes, suspects = crash_records(queue, reply.jobs, request.suspect_at) end
  -- A suspect's start is recorded when its turn comes.
  if record_starts then record_starts(#reply.jobs - suspects) end
  if turns then return turns.is_saturated and 'saturated' or 'empty' end
  return #reply.jobs == waiting and 'empty' or 'more'
end

-- A queue with a feature's lists is empty when no job of it may start now.
local function take_any(asked, length, reply)
  local status, detail = take(asked, length, reply)
  if not reply.turns then return status, detail end
  local is_ready
  is_ready, reply.of_feature = reply.turns.finish()
  local has_more = status == 'empty' and (is_ready or call('LLEN', key('queue', asked.queue)) > 0)
  return has_more and 'more' or status, detail
end

return { take = take_any }

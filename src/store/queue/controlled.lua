-- Takes from a queue that has a pause, a limit, groups or crash records.

local left = require('queue/take').left
local record_slots = require('features/group/slots').record_slots
local begin_turns = require('features/group/turns').begin_turns
local crash_records = require('poison/crashes').crash_records
local crashes_key = require('poison/crashes').crashes_key
local free_slots = require('queue/free_slots').free_slots
local move_jobs = require('queue/take').move_jobs
local take_jobs = require('queue/take').take_jobs
local rate_allowance = require('shared/rate').rate_allowance

local node = request.node

local function take_in_turns(asked, list, wanted, reply)
  local bytes = reply.turns.take(list, wanted, asked.take_limited, left.bytes, reply)
  left.jobs, left.bytes = left.jobs - #reply.jobs, left.bytes - bytes
  local ungrouped = math.min(reply.turns.ungrouped, wanted - #reply.jobs)
  if ungrouped > 0 then
    for _, job in ipairs(move_jobs(key('queue', asked.queue), list, ungrouped)) do table.insert(reply.jobs, job) end
  end
  return reply.jobs
end

local function take(asked, length, reply)
  local queue, source = asked.queue, key('queue', asked.queue)
  local paused = key('reverk:paused', queue)
  local found = call('EXISTS', paused, paused, key('reverk:grouped', queue))
  if found >= 2 then return 'paused' end
  local turns = found == 1 and begin_turns(queue, node, math.min(asked.take, left.jobs))
  reply.turns = turns
  local waiting = turns and turns.is_ready() and math.huge or call('LLEN', source)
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
    return turns and take_in_turns(asked, list, wanted, reply) or move_jobs(source, list, wanted)
  end)
  local suspects = 0
  if has_crashes then reply.crashes, suspects = crash_records(queue, reply.jobs, request.suspect_at) end
  -- A suspect's start is recorded when its turn comes.
  if record_starts then record_starts(#reply.jobs - suspects) end
  if turns then return turns.is_saturated and 'saturated' or 'empty' end
  return #reply.jobs == waiting and 'empty' or 'more'
end

-- A queue with groups is empty when no job of it may start now.
local function take_any(asked, length, reply)
  local status, detail = take(asked, length, reply)
  if not reply.turns then return status, detail end
  local wait = reply.turns.finish()
  reply.of_groups = { wait, reply.groups or {} }
  local has_more = status == 'empty' and (wait == 0 or call('LLEN', key('queue', asked.queue)) > 0)
  return has_more and 'more' or status, detail
end

return { take = take_any, record_slots = record_slots }

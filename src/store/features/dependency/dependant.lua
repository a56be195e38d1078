-- A job or a batch that comes after others. Its condition is that they have succeeded, or with
-- `even_if_failed` that they have ended. Its note `after` has their ids, a line each.

local jobs = require('lifecycle/jobs')
local links = require('features/dependency/links')
local reasons = require('lifecycle/reasons')
local records = require('lifecycle/records')
local work = require('lifecycle/work')

local dependant = {}
local NEXT_SHOWN = 60

function dependant.refuse(list, step)
  for _, job in ipairs(list) do
    records.load(job.after)
    for _, id in ipairs(job.after) do
      if id == job.id then return 'it would make a cycle: ' .. id .. ' comes after itself' end
      local earlier = step[id] or records.get(id)
      local is_later = step[id] and (earlier.position or 0) > (job.position or 0)
      if not job.stands_for and (not earlier or not earlier.track or is_later) then
        return 'no tracked job or batch has the id ' .. id
      end
      call('ZCARD', links.dependants_key(id))
    end
  end
end

function dependant.check(list)
  for _, job in ipairs(list) do call('ZCARD', links.awaits_key(job.id)) end
end

-- A job that is not tracked gets a record for as long as one stands in for its duplicate.
local function record_of(id)
  local earlier = records.get(id)
  if earlier then return earlier end
  earlier = jobs.new({}, { id = id })
  records.begin(earlier)
  return earlier
end

local function link(job, earlier)
  local serial, shown = (earlier.notes.dependants or 0) + 1, earlier.notes.next
  call('ZADD', links.dependants_key(earlier.id), serial, job.id)
  call('ZADD', links.awaits_key(job.id), links.standing(job, earlier), earlier.id)
  records.pin(earlier, 'dependants', true)
  records.note(earlier, 'dependants', serial)
  -- For the picture of a workflow, which outlasts the links.
  if serial <= NEXT_SHOWN and #(shown or '') < 2048 then
    records.note(earlier, 'next', shown and shown .. '\n' .. job.id or job.id)
  end
end

function dependant.admit(list)
  for _, job in ipairs(list) do
    records.pin(job, 'after', true)
    records.note(job, 'after', table.concat(job.after, '\n'))
    for _, id in ipairs(job.after) do link(job, record_of(id)) end
  end
end

function dependant.hold(list, hold)
  for _, job in ipairs(list) do
    local awaits = links.awaits_key(job.id)
    local worst = call('ZREVRANGE', awaits, 0, 0, 'WITHSCORES')
    local standing = tonumber(worst[2]) or links.MET
    if standing > links.MET then
      local earlier = records.get(worst[1]) or { id = worst[1], notes = {} }
      hold(job, standing == links.FAILED and 'drop' or 'keep', select(2, reasons.verdict_after(earlier)))
    elseif standing == links.WAITING or call('ZCOUNT', awaits, links.WAITING, links.WAITING) > 0 then
      hold(job, 'wait')
    end
  end
end

function dependant.waits_for(job, add)
  for _, id in ipairs(job.after or {}) do add(id) end
  for _, standing in ipairs(job.after and {} or { links.WAITING, links.MAY_RETURN }) do
    for _, id in ipairs(call('ZRANGEBYSCORE', links.awaits_key(job.id), standing, standing)) do add(id) end
  end
end

function dependant.finish(list)
  for _, job in ipairs(list) do work.add('dependant', job.id) end
end
dependant.forget = dependant.finish

-- Removes the links of a job that has ended.
function dependant.work(id)
  local job = records.get(id)
  if not job or not jobs.IS_ENDED[job.state] or records.is_kept(job) then return end
  for _, earlier_id in ipairs(call('ZRANGE', links.awaits_key(id), 0, 199)) do
    links.remove(job, earlier_id)
    if not work.spend(1) then break end
  end
  if call('EXISTS', links.awaits_key(id)) == 1 then return 0 end
  records.pin(job, 'after', false)
end

return dependant

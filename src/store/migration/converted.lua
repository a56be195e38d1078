-- Writes the records that a step has converted, with all that refers to them, and deletes their old keys.

local blocked = require('lifecycle/blocked')
local blocked_index = require('lifecycle/blocked_index')
local finish = require('lifecycle/finish')
local jobs = require('lifecycle/jobs')
local links = require('features/dependency/links')
local parse = require('lifecycle/parse')
local records = require('lifecycle/records')
local statuses = require('migration/statuses')
local work = require('lifecycle/work')

local converted = {
  -- The batches whose members are left to convert.
  BATCHES = key('reverk:migration', 'batches'),
}
local newly_blocked = {}

function converted.get(id)
  local job = records.get(id)
  work.spend(job and job.is_unclaimed and 3 or 1, job and job.size)
  return job
end

-- Gives a job another id, and keeps the old one as `former_jid`. Its arguments may have a `jid` too,
-- so each is tried until the right one has changed.
local function with_id(bytes, id)
  local field = '"jid":"' .. id .. '",'
  for at in string.gmatch(bytes, '()"jid"%s*:') do
    local changed = string.sub(bytes, 1, at - 1) .. field .. '"former_' .. string.sub(bytes, at + 1)
    if parse.job(changed).id == id then return changed end
  end
  return (string.gsub(bytes, '{', '{' .. field, 1))
end

-- Makes the record of a blocked job that had none. Two such jobs could have one id, and now cannot.
function converted.block(held, is_id_taken)
  local job = statuses.job_of(held)
  if is_id_taken or not job.id or records.get(job.id) then
    held.bytes = with_id(held.bytes, string.sub(redis.sha1hex(whole(records.tick()) .. held.bytes), 1, 24))
    job = statuses.job_of(held)
  end
  records.begin(job)
  newly_blocked[#newly_blocked + 1] = job
  work.spend(2, #held.bytes)
  return job
end

-- Dependants could have the same place in line, and a walk by score would miss some of those.
local function take_own_place(job, earlier_id)
  local dependants = links.dependants_key(earlier_id)
  local place = tonumber(call('ZSCORE', dependants, job.id)) or 0
  local others = place > 0 and call('ZCOUNT', dependants, place, place) - 1 or 0
  if others > 0 then call('ZADD', dependants, place + others / 2 ^ 24, job.id) end
end

-- Returns whether the job still waits for any of those that it comes after.
local function convert_links(job)
  local awaits, is_waiting = links.awaits_key(job.id), false
  if job.callback_of and not jobs.IS_ENDED[job.state] then
    records.note(job, 'is_called', call('ZSCORE', awaits, job.callback_of) ~= '0' or nil)
  end
  if not (job.notes.pins or {}).after then return false end
  if job.callback_of and converted.get(job.callback_of) then links.remove(job, job.callback_of) end
  for _, id in ipairs(call('ZRANGEBYSCORE', awaits, links.WAITING, links.WAITING)) do
    work.spend(0.5)
    if call('EXISTS', records.key(id)) == 1 then
      is_waiting = true
      take_own_place(job, id)
    else
      call('ZADD', awaits, job.even_if_failed and links.MET or links.FAILED, id)
      work.at('review', job.id, 0)
    end
  end
  if call('EXISTS', awaits) == 0 then
    records.pin(job, 'after', false)
  else
    -- A callback whose batch has gone has no other link, and needs the note all the same.
    records.note(job, 'after', job.notes.after or job.callback_of)
    if jobs.IS_ENDED[job.state] then work.at('dependant', job.id, 0) end
  end
  return is_waiting
end

-- What the old work list had left to do is done afresh, which is harmless where nothing was left.
local function convert(job)
  records.changed(job)
  local is_waiting = convert_links(job)
  if job.notes.cancel then call('ZADD', finish.CANCELLED, 'NX', whole(now()), job.id) end
  if job.is_batch then call('ZADD', converted.BATCHES, job.created_at, job.id) end
  if job.notes.dependants and jobs.IS_ENDED[job.state] then
    records.note(job, 'told', 0)
    work.at('dependency', job.id, 0)
  end
  if job.state ~= 'blocked' then return end
  if job.queue then
    call('ZADD', blocked_index.key(job.queue), job.changed_at, job.id)
    if job.group then call('ZADD', blocked_index.key(job.queue, job.group), job.changed_at, job.id) end
    redis.pcall('SADD', key('queues'), job.queue)
  end
  -- A batch visits its members and its callbacks.
  if not (is_waiting or job.was_in_line or job.batch or job.callback_of) then work.at('review', job.id, 0) end
end

function converted.write()
  local found = statuses.found
  -- The list grows if a callback's batch had yet to be read.
  for _, job in ipairs(found) do convert(job) end
  blocked.add(newly_blocked)
  records.flush()
  for _, job in ipairs(found) do call('DEL', key('reverk:links', job.id), key('reverk:batch', job.id)) end
  statuses.found, newly_blocked = {}, {}
end

return converted

-- Stores jobs that need more than an LPUSH: scheduled, for several queues, from cron, or with features.
--
-- Request: whole_seconds, tick? (see cron/entry.lua), and jobs, each with queue, payload (an index
--   into ARGV), wait_ms? or at?; with features id, class, extras and has_chosen_id; if unique, lock,
--   former_digest? (under which the first release may hold the lock) and args? (an index into ARGV,
--   if the newest arguments win).
-- Reply: refusal?; or holders: per job, '' if it was stored, or else the id of the job that is there
--   in its stead. There are none if the tick is not due or has already been served.

local is_unserved = require('cron/entry').is_unserved
local note_served = require('cron/entry').note_served
local read_entry = require('cron/entry').read_entry
local admission = require('shared/admission').admission
local check_placing = require('shared/placing').check_placing
local place_job = require('shared/placing').place_job
local ARGS_GRACE_MS = require('unique/locks').ARGS_GRACE_MS
local lock_key = require('unique/locks').lock_key
local newest_args_key = require('unique/locks').newest_args_key

local time, tick = now(), request.tick
local cron_entry = tick and read_entry(tick.name)
if tick and not is_unserved(tick, cron_entry, time) then return named({ holders = {} }) end

-- Gives the first answer that a hook has.
local function ask(name, job, ...)
  if not job.has_features then return end
  for _, hook in ipairs(admission) do
    local answer = hook[name] and hook[name](job, ...)
    if type(answer) == 'string' then return answer end
  end
end

-- Nothing is rolled back, so every key's type is checked before the first write.
for _, job in ipairs(request.jobs) do
  if job.extras then require('ending/hooks') end
  job.has_features, job.extras, job.is_new = job.extras ~= nil, job.extras or {}, true
  job.bytes, job.whole_seconds = ARGV[job.payload], request.whole_seconds
  job.due = job.at or job.wait_ms and time + job.wait_ms / 1000
  local refusal = ask('check', job)
  if refusal then return named({ refusal = refusal }) end
  check_placing(job)
  if job.former_digest then
    local former = { digest = job.former_digest }
    if call('STRLEN', lock_key(former)) > 0 then job.lock = former end
  end
  if job.lock then call('STRLEN', lock_key(job.lock)) end
end

local function lock_holder(job)
  local holder = job.lock and call('GET', lock_key(job.lock))
  if holder and job.args then
    local ttl = call('PTTL', lock_key(job.lock)) + ARGS_GRACE_MS
    call('SET', newest_args_key({ id = holder }), ARGV[job.args], 'PX', whole(ttl))
  end
  return holder
end

local function store(job)
  if job.lock then
    local wait = math.max(0, (job.due or time) - time)
    call('SET', lock_key(job.lock), job.lock.id, 'PX', whole(wait * 1000 + job.lock.ttl_ms))
  end
  ask('record', job)
  place_job(job)
end

local holders = {}
for i, job in ipairs(request.jobs) do
  local holder = ask('known', job) or lock_holder(job)
  if holder then ask('duplicate', job, holder) else store(job) end
  holders[i] = holder or ''
end

if tick then note_served(tick, cron_entry, time) end
return named({ holders = holders })

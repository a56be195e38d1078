-- The one store for what is known of a job by its id. Tracked jobs, batches and blocked jobs have a
-- record, and so does any job that a feature has *pinned*. A script reads each record once, and writes
-- those that have changed just before it replies.
--
-- A record's *body* is the job itself while it is blocked or kept, a copy while it is in a sorted set,
-- and its result once it has succeeded. A record expires only when it has ended and has no pin.

local jobs = require('lifecycle/jobs')

local records = {}
local in_use, IS_ENDED, NO_NOTES = jobs.in_use, jobs.IS_ENDED, jobs.NO_NOTES

local DEFAULT_KEEP_MS = 86400000

local known, changed, changes = {}, {}, 0
-- By id, each record that has been read or begun, or false if there is none. For the files that read and write.
records.known = known

function records.key(id) return key('reverk:status', id) end
function records.body_key(id) return key('reverk:body', id) end

local clock
-- Microseconds by Redis's clock, never the same twice in one script. With a `count`, the first of so many.
local function tick(count)
  local first = clock or math.floor(now() * 1e6)
  clock = first + (count or 1)
  return first
end
records.tick = tick

function records.load(ids)
  if ids[1] then require('lifecycle/read_records').load(ids) end
end

function records.get(id)
  if known[id] == nil then records.load({ id }) end
  return known[id] or nil
end

local function mark_changed(job)
  if job.is_changed or not job.id then return end
  if job.track or job.has_record or job.state == 'blocked' or job.notes.pins then
    changes = changes + 1
    job.is_changed, known[job.id], changed[changes] = true, job, job
  end
end
records.changed = mark_changed

function records.note(job, name, value)
  if job.notes == NO_NOTES then
    if value == nil then return end
    job.notes = {}
  end
  job.notes[name], in_use[name] = value, true
  mark_changed(job)
end

function records.pin(job, name, is_pinned)
  local pins = job.notes.pins
  if (pins and pins[name] or false) == (is_pinned and true or false) then return end
  pins = pins or {}
  pins[name] = is_pinned and true or nil
  records.note(job, 'pins', next(pins) and pins or nil)
end

-- A job is *kept* when it was cancelled only because of a failure that a retry may undo.
function records.is_kept(job) return job.state == 'cancelled' and job.notes.may_return end

function records.body(job)
  if not job.body and job.has_body_key and job.size > 0 then return call('GET', records.body_key(job.id)) or nil end
  return job.body
end

-- The job is now in this state, with this body.
function records.set(job, state, body)
  job.state = state
  if job.run then
    require('lifecycle/run_records').write(job)
  elseif job.id and (job.track or job.has_record or body) then
    job.body, job.size, job.changed_at = body, body and #body or 0, tick()
    if job.is_expiring then job.is_expiring = nil end
    mark_changed(job)
  end
end

-- Begins the life of a job that is new, or that comes back.
function records.begin(job)
  job.state = 'enqueued'
  if job.run then job.created_at = tick() end
  if job.run or not job.id then return end
  local before = known[job.id]
  if before then job.has_record, job.has_body_key, job.attempt = before.has_record, before.has_body_key, nil end
  job.created_at, known[job.id] = tick(), job
end

-- Joins jobs that come from a list or a set with their records.
function records.attach(list, is_same)
  if in_use.may_have_record then require('lifecycle/read_records').attach(list, is_same) end
end

-- The time comes from a job's JSON, and Redis refuses one that is out of range.
function records.keep_ms(job) return math.max(1000, math.min(job.keep_ms or DEFAULT_KEEP_MS, 3e12)) end

function records.will_expire(job) return IS_ENDED[job.state] and not job.notes.pins end

function records.flush()
  if not changed[1] then return end
  -- A record may be the only copy of a job, so it is written whatever a feature does.
  pcall(require('lifecycle/hooks').call, 'write', changed)
  local list = changed
  changed, changes = {}, 0
  require('lifecycle/write_records').write_all(list)
end

return records

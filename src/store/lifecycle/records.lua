-- The one store for what is known of a job by its id. Tracked jobs, batches and blocked jobs have a
-- record, and so does any job that a feature has *pinned*. A script reads each record once, and writes
-- those that have changed just before it replies.
--
-- A record's *body* is the job itself while it is blocked or kept, a copy while it is in a sorted set,
-- and its result once it has succeeded. A record expires only when it has ended and has no pin.

local jobs = require('lifecycle/jobs')
local packing = require('lifecycle/packing')

local records = {}
local in_use, IS_ENDED, NO_NOTES = jobs.in_use, jobs.IS_ENDED, jobs.NO_NOTES

local INLINE_BYTES = packing.INLINE_BYTES
local DEFAULT_KEEP_MS = 86400000

local stem, body_stem = key('reverk:status', ''), key('reverk:body', '')
local known, changed, changes = {}, {}, 0
-- For `run_records.lua`, which reads and writes the same records many at a time.
records.known = known

function records.key(id) return stem .. id end

local clock
-- Microseconds by Redis's clock, never the same twice in one script. With a `count`, the first of so many.
local function tick(count)
  local first = clock or math.floor(now() * 1e6)
  clock = first + (count or 1)
  return first
end
records.tick = tick

local function decode(id, packed)
  local state = packing.state(packed) or error(stem .. id .. ' is not the record of a job', 0)
  local _, created_at, changed_at, attempt, took_ms, node, sequence, group, terms, notes, size, rest =
    packing.unpack(packed)
  local job = setmetatable({
    id = id, state = state, created_at = created_at, changed_at = changed_at, attempt = attempt,
    took_ms = took_ms, node = node, size = size, has_record = true, notes = NO_NOTES,
  }, jobs.kind(terms))
  if sequence ~= '' then job.sequence, in_use.sequence = sequence, true end
  if group ~= '' then job.group, in_use.group = group, true end
  if notes ~= '' then
    job.notes = cjson.decode(notes)
    for name in pairs(job.notes) do in_use[name] = true end
  end
  if size > INLINE_BYTES then job.has_body_key = true elseif size > 0 then job.body = string.sub(packed, rest) end
  if IS_ENDED[job.state] and not job.notes.pins then job.is_expiring = true end
  return job
end

function records.load(ids)
  local wanted, keys, count = {}, {}, 0
  for i = 1, #ids do
    local id = ids[i]
    if known[id] == nil then
      count = count + 1
      wanted[count], keys[count] = id, stem .. id
    end
  end
  if count == 0 then return end
  local found, missing = call('MGET', unpack(keys)), {}
  for i = 1, count do
    if not found[i] then missing[#missing + 1] = keys[i] end
  end
  if #missing < #keys then require('migration/gate').pass() end
  -- MGET reads a key of another type as missing. An earlier release wrote hashes.
  local has_others = #missing > 0 and call('EXISTS', unpack(missing)) > 0
  for i = 1, count do
    local id = wanted[i]
    if has_others and not found[i] and call('EXISTS', keys[i]) == 1 then
      known[id] = require('migration/gate').adopt(id)
    elseif known[id] == nil then
      known[id] = found[i] and decode(id, found[i])
    end
  end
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
  if not job.body and job.has_body_key and job.size > 0 then return call('GET', body_stem .. job.id) or nil end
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

-- Joins jobs that come from a list or a set with their records. An id names one job, so a job whose
-- id has passed to another loses it here, and with it every feature that goes by id.
function records.attach(list, is_same)
  if not in_use.may_have_record then return end
  local ids, count, seen = {}, 0, {}
  for i = 1, #list do
    local id = list[i].may_have_record and not list[i].run and list[i].id
    if id then count, ids[count + 1] = count + 1, id end
  end
  records.load(ids)
  for i = 1, count > 0 and #list or 0 do
    local job = list[i]
    local record = job.may_have_record and job.id and not job.run and known[job.id]
    if record and record ~= job then
      local is_stored = record.state == 'blocked' or records.is_kept(record) or record.is_batch
      local is_other = record.track ~= job.track and not job.is_newly_tracked
      if seen[job.id] or is_stored or is_other or is_same and not is_same(record, job) then
        job.id, job.former_id, in_use.former_id = nil, job.id, true
      else
        job.notes, job.state, job.size, job.has_record = record.notes, record.state, record.size, record.has_record
        job.created_at, job.changed_at = record.created_at, record.changed_at
        if record.body or record.has_body_key then job.body, job.has_body_key = record.body, record.has_body_key end
        if record.is_expiring then job.is_expiring = true end
        if record.state == 'running' then job.published = record end
        if not job.attempt then
          job.attempt, job.took_ms, job.node, job.is_unrun = record.attempt, record.took_ms, record.node, true
        end
        seen[job.id], known[job.id] = true, job
        if record.is_changed then mark_changed(job) end
      end
    end
  end
end

-- The time comes from a job's JSON, and Redis refuses one that is out of range.
function records.keep_ms(job) return math.max(1000, math.min(job.keep_ms or DEFAULT_KEEP_MS, 3e12)) end

function records.will_expire(job) return IS_ENDED[job.state] and not job.notes.pins end

local function write_body(job, expiry)
  local name, size = body_stem .. job.id, job.size or 0
  if size <= INLINE_BYTES then
    call('DEL', name)
  elseif job.body or not expiry and call('PTTL', name) >= 0 then
    -- Writing a key anew takes away its expiry.
    call('SET', name, records.body(job))
  end
  job.has_body_key = size > INLINE_BYTES
  if job.has_body_key and expiry and not job.is_expiring then call('PEXPIRE', name, expiry) end
end

local expiries = {}
local function write(job)
  local notes, size, expiry = job.notes, job.size or 0, nil
  if IS_ENDED[job.state] and not notes.pins then
    expiries[job.terms] = expiries[job.terms] or whole(records.keep_ms(job))
    expiry = expiries[job.terms]
  end
  if job.has_body_key or size > INLINE_BYTES then write_body(job, expiry) end
  notes = notes ~= NO_NOTES and next(notes) and cjson.encode(notes) or ''
  local head =
    packing.head(job.state, job.created_at or tick(), job.changed_at or 0, job.attempt, job.took_ms, job.node or '')
  local packed = packing.join(head, job.sequence or '', job.group or '', packing.terms(job.terms, notes), size,
    size > 0 and size <= INLINE_BYTES and job.body or '')
  if not expiry then
    call('SET', stem .. job.id, packed)
  elseif job.is_expiring then
    call('SET', stem .. job.id, packed, 'KEEPTTL')
  else
    call('SET', stem .. job.id, packed, 'PX', expiry)
  end
  job.has_record = true
  if expiry or job.is_expiring then job.is_expiring = expiry and true end
end

function records.flush()
  -- A record may be the only copy of a job, so it is written whatever a feature does.
  if changed[1] then pcall(require('lifecycle/hooks').call, 'write', changed) end
  local list, unwanted = changed, {}
  changed, changes = {}, 0
  for i = 1, #list do
    local job = list[i]
    job.is_changed = nil
    if known[job.id] == job then
      if job.track or job.state == 'blocked' or job.notes.pins then
        write(job)
      elseif job.has_record then
        unwanted[#unwanted + 1], job.has_record = stem .. job.id, nil
        if job.has_body_key then call('DEL', body_stem .. job.id) end
      end
    end
  end
  if #unwanted > 0 then call('DEL', unpack(unwanted)) end
end

return records

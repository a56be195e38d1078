-- Reads a record from the hashes in which release c80ce06 kept a tracked job or a batch. Writes nothing.

local entries = require('migration/entries')
local jobs = require('lifecycle/jobs')
local parse = require('lifecycle/parse')

local statuses = {}
-- An expiry of a hundred years stood for none.
local LONGEST_MS = 50 * 365 * 86400000

local function read_hash(name, id)
  local values, fields = call('HGETALL', key(name, id)), {}
  for i = 1, #values, 2 do fields[values[i]] = values[i + 1] ~= '' and values[i + 1] or nil end
  return fields
end

local function microseconds(seconds) return seconds and math.floor(seconds * 1e6 + 0.5) end

-- Describes a job from its bytes, and from what was stored beside them.
function statuses.job_of(held)
  local job = parse.job(held.bytes, held.queue)
  local terms = cjson.decode(job.terms)
  terms.whole_seconds, terms.even_if_failed = held.whole_seconds or nil, held.even_if_failed or nil
  return jobs.new(terms, { id = job.id, bytes = job.bytes, sequence = job.sequence, group = job.group, due = held.due })
end

local function live_job(status, links)
  local held = status.receipt and entries.in_sequence(status.receipt) or links.job and entries.packed(links.job) or {}
  held.bytes, held.queue = status.job, status.queue
  held.even_if_failed = links.mode == 'any' or held.extras and held.extras.even_if_failed
  local job = statuses.job_of(held)
  if status.state == 'blocked' then
    job.notes = { due = job.due and string.format('%.6f', job.due) }
    job.notes.joins_late = job.callback_of and job.sequence and not status.receipt or nil
  end
  if status.state ~= 'enqueued' and status.state ~= 'running' then job.body = job.bytes end
  job.bytes, job.due = nil, nil
  return job
end

-- A job that has ended, or that another program has put in its queue.
local function job_without_bytes(status, links, keep_ms)
  local callback = (links.mode == 'complete' or links.mode == 'success') and links.mode or nil
  return jobs.new({
    track = true, class = status.class, queue = status.queue, batch = links.batch, keep_ms = keep_ms,
    callback = callback, callback_of = callback and string.match(links.after, '^[^\n]*'),
  }, { sequence = status.sequence, body = status.state == 'succeeded' and status.result or nil })
end

local function batch_of(id, status, links)
  local old = read_hash('reverk:batch', id)
  local batch = jobs.new({
    is_batch = true, track = true, class = status.class, name = old.name, batch = old.parent,
    depth = tonumber(old.depth) or 1, keep_ms = tonumber(old.keep_ms), patience_ms = tonumber(old.patience_ms),
    even_if_failed = links.mode == 'any' or nil,
  }, {})
  batch.notes = { phase = old.phase or 'closed', dropped = tonumber(old.dropped) }
  -- Its producer's patience begins anew.
  if old.phase == 'open' then batch.notes.touched_ms = math.floor(now() * 1000) end
  if old.on_complete or old.on_success then
    batch.notes.pins = { callbacks = true }
    batch.notes.callbacks = {
      complete = old.on_complete and { id = old.on_complete }, success = old.on_success and { id = old.on_success },
    }
  end
  return batch
end

local function pin(job, name)
  job.notes.pins = job.notes.pins or {}
  job.notes.pins[name] = true
end

local function note_links(job, links)
  -- A callback's batch was the first that it came after.
  job.notes.after = string.match(links.after or '', job.callback_of and '\n(.+)$' or '^(.+)$')
  job.notes.next = links.next
  if call('EXISTS', key('reverk:awaits', job.id)) == 1 then pin(job, 'after') end
  local last = call('ZRANGE', key('reverk:dependants', job.id), -1, -1, 'WITHSCORES')[2]
  if last then
    job.notes.dependants = math.floor(last) + 1
    pin(job, 'dependants')
  end
end

-- Every record that this script has read in this way.
statuses.found = {}

function statuses.read(id)
  local status, links = read_hash('reverk:status', id), read_hash('reverk:links', id)
  if not status.state then return false end
  local is_ended = jobs.IS_ENDED[status.state]
  local left_ms = is_ended and call('PTTL', key('reverk:status', id)) or -1
  local is_expiring = left_ms >= 0 and left_ms < LONGEST_MS
  local job = status.is_batch and batch_of(id, status, links) or status.job and live_job(status, links)
    or job_without_bytes(status, links, is_expiring and left_ms or tonumber(links.ttl))

  job.id, job.state, job.has_record, job.size = id, status.state, true, #(job.body or '')
  job.attempt, job.is_expiring = tonumber(status.attempt), job.is_batch and is_expiring or nil
  job.node = status.state == 'running' and status.node or nil
  job.created_at = microseconds(status.created_at or now())
  job.changed_at = microseconds(status.ended_at or status.placed_at) or job.created_at
  job.was_in_line, job.is_unclaimed = status.receipt ~= nil, true

  if job.notes == jobs.NO_NOTES then job.notes = {} end
  local notes = job.notes
  for _, name in ipairs({ 'error', 'progress', 'cancel', 'waiters' }) do notes[name] = status[name] end
  if status.state == 'running' and job.node then
    notes.epoch = call('HGET', key('reverk:session', job.node), 'epoch') or nil
  end
  if is_ended and status.cancel then pin(job, 'left behind') end
  note_links(job, links)
  for name in pairs(notes) do jobs.in_use[name] = true end
  statuses.found[#statuses.found + 1] = job
  return job
end

return statuses

-- Writes records to Redis, for `records.lua`, and deletes those that are no longer needed.

local jobs = require('lifecycle/jobs')
local packing = require('lifecycle/packing')
local records = require('lifecycle/records')

local INLINE_BYTES, stem = packing.INLINE_BYTES, records.key('')

local function write_body(job, expiry)
  local name, size = records.body_key(job.id), job.size or 0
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
  if jobs.IS_ENDED[job.state] and not notes.pins then
    expiries[job.terms] = expiries[job.terms] or whole(records.keep_ms(job))
    expiry = expiries[job.terms]
  end
  if job.has_body_key or size > INLINE_BYTES then write_body(job, expiry) end
  notes = notes ~= jobs.NO_NOTES and next(notes) and cjson.encode(notes) or ''
  local created_at = job.created_at or records.tick()
  local head = packing.head(job.state, created_at, job.changed_at or 0, job.attempt, job.took_ms, job.node or '')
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

local function write_all(list)
  local unwanted = {}
  for i = 1, #list do
    local job = list[i]
    job.is_changed = nil
    if records.known[job.id] == job then
      if job.track or job.state == 'blocked' or job.notes.pins then
        write(job)
      elseif job.has_record then
        unwanted[#unwanted + 1], job.has_record = stem .. job.id, nil
        if job.has_body_key then call('DEL', records.body_key(job.id)) end
      end
    end
  end
  if #unwanted > 0 then call('DEL', unpack(unwanted)) end
end

return { write_all = write_all }

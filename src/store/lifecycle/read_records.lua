-- Reads records from Redis, for `records.lua`.

local jobs = require('lifecycle/jobs')
local packing = require('lifecycle/packing')
local records = require('lifecycle/records')

local in_use, known, stem = jobs.in_use, records.known, records.key('')

local function decode(id, packed)
  local state = packing.state(packed) or error(stem .. id .. ' is not the record of a job', 0)
  local _, created_at, changed_at, attempt, took_ms, node, sequence, group, terms, notes, size, rest =
    packing.unpack(packed)
  local job = setmetatable({
    id = id, state = state, created_at = created_at, changed_at = changed_at, attempt = attempt,
    took_ms = took_ms, node = node, size = size, has_record = true, notes = jobs.NO_NOTES,
  }, jobs.kind(terms))
  if sequence ~= '' then job.sequence, in_use.sequence = sequence, true end
  if group ~= '' then job.group, in_use.group = group, true end
  if notes ~= '' then
    job.notes = cjson.decode(notes)
    for name in pairs(job.notes) do in_use[name] = true end
  end
  if size > packing.INLINE_BYTES then
    job.has_body_key = true
  elseif size > 0 then
    job.body = string.sub(packed, rest)
  end
  if jobs.IS_ENDED[job.state] and not job.notes.pins then job.is_expiring = true end
  return job
end

local function load(ids)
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

-- An id names one job, so a job whose id has passed to another loses it here, and with it every
-- feature that goes by id.
local function attach(list, is_same)
  local ids, count, seen = {}, 0, {}
  for i = 1, #list do
    local id = list[i].may_have_record and not list[i].run and list[i].id
    if id then count, ids[count + 1] = count + 1, id end
  end
  load(ids)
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
        if record.is_changed then records.changed(job) end
      end
    end
  end
end

return { attach = attach, load = load }

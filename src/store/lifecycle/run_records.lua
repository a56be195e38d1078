-- The records of runs, which are read into columns and written from them: see `runs.lua`.

local jobs = require('lifecycle/jobs')
local packing = require('lifecycle/packing')
local records = require('lifecycle/records')

local run_records = {}
local NONE, known, stem, record_keys = {}, records.known, records.key(''), {}

local function keys_of(ids)
  local keys = { unpack(ids) }
  for i = 1, #ids do keys[i] = ids[i] and stem .. ids[i] end
  return keys
end

-- The keys of the records of a run's rows, which are made once.
local function keys_in(run)
  local columns = run.columns
  record_keys[columns] = record_keys[columns] or keys_of(columns.id)
  return record_keys[columns]
end

-- Gives a run of tracked jobs that have ended the column `created_at`. It sets `apart` each row whose
-- record says more than that the job was enqueued with these terms.
function run_records.read_ended(run, terms, apart)
  local found = call('MGET', unpack(keys_in(run), run.first, run.last))
  local created, last, created_at = run.columns.created_at or {}, nil, nil
  for row = run.first, run.last do
    local packed = found[row - run.first + 1]
    -- Jobs that were enqueued as one run have the same record.
    if packed ~= last then
      last, created_at = packed, false
      if packed and packing.state(packed) == 'enqueued' then
        local _, time, _, _, _, node, sequence, group, its_terms, notes, size = packing.unpack(packed)
        created_at = its_terms == terms and size + #node + #sequence + #group + #notes == 0 and time
      end
    end
    created[row] = created_at
    if not created_at then apart[row] = true end
  end
  run.columns.created_at = created
end

local function new_blocked_run(terms, has_group)
  local columns = { id = {}, bytes = {}, created_at = {}, sequence = {}, group = has_group and {} or nil }
  local run = { first = 1, last = 0, columns = columns }
  record_keys[columns] = {}
  return setmetatable({ run = run, state = 'blocked', has_record = true, size = 0 }, jobs.kind(terms))
end

-- Sorts into runs those of these jobs that are blocked, have no notes, and have terms that `are_allowed`.
-- Returns the runs, and the other ids.
function run_records.read_blocked(ids, are_allowed)
  local keys = keys_of(ids)
  local found, list, others, seen = call('MGET', unpack(keys)), {}, {}, {}
  local by_terms = { [true] = {}, [false] = {} }
  for i = 1, #ids do
    local id, packed, job = ids[i], found[i], nil
    if packed and known[id] == nil and not seen[id] and packing.state(packed) == 'blocked' then
      local _, created_at, _, attempt, _, _, sequence, group, terms, notes, size, rest = packing.unpack(packed)
      if notes == '' and attempt == 0 and size <= packing.INLINE_BYTES and sequence ~= '' then
        local alike = by_terms[group ~= '']
        if alike[terms] == nil then
          alike[terms] = are_allowed(jobs.kind(terms).__index) and new_blocked_run(terms, group ~= '')
          list[#list + 1] = alike[terms] or nil
        end
        job = alike[terms]
      end
      if job then
        local run = job.run
        local row, columns = run.last + 1, run.columns
        columns.id[row], record_keys[columns][row], columns.created_at[row] = id, keys[i], created_at
        columns.bytes[row], columns.sequence[row] = string.sub(packed, rest), sequence
        if group ~= '' then columns.group[row] = group end
        run.last, job.size, seen[id] = row, job.size + size, true
      end
    end
    if not job then others[#others + 1] = id end
  end
  for _, job in ipairs(list) do
    for name, column in pairs(job.run.columns) do job[name], jobs.in_use[name] = column[1], true end
  end
  if list[1] then require('migration/gate').pass() end
  return list, others
end

local function write_all(job, keys)
  local state, columns, node = job.state, job.run.columns, job.node or ''
  local expiry = jobs.IS_ENDED[state] and whole(records.keep_ms(job))
  local bodies = state == 'blocked' and columns.bytes or expiry and columns.result or NONE
  local created, attempts, durations = columns.created_at or NONE, columns.attempt or NONE, columns.took_ms or NONE
  local sequences, groups = columns.sequence or NONE, columns.group or NONE
  local shared_sequence, shared_group = job.sequence or '', job.group or ''
  local redis_call, join, changed_at, terms = redis.call, packing.join, records.tick(), packing.terms(job.terms, '')
  local differ = bodies ~= NONE or sequences ~= NONE or groups ~= NONE
  local head, packed, created_at, attempt, took_ms
  for row = job.run.first, job.run.last do
    if not head or created[row] ~= created_at or attempts[row] ~= attempt or durations[row] ~= took_ms then
      created_at, attempt, took_ms, packed = created[row], attempts[row], durations[row], nil
      head = packing.head(
        state, created_at or job.created_at, changed_at, attempt or job.attempt, took_ms or job.took_ms, node)
    end
    if differ or not packed then
      local body = bodies[row] or ''
      packed = join(head, sequences[row] or shared_sequence, groups[row] or shared_group, terms, #body, body)
    end
    if expiry then redis_call('SET', keys[row], packed, 'PX', expiry) else redis_call('SET', keys[row], packed) end
  end
end

-- A run's records are written at once. Whatever wants one of them later reads it again.
function run_records.write(job)
  local run, has_records = job.run, job.track or job.state == 'blocked'
  if not (has_records or job.has_record) then return end
  local keys, ids = keys_in(run), run.columns.id
  if has_records then write_all(job, keys) else call('DEL', unpack(keys, run.first, run.last)) end
  job.has_record = has_records
  for row = run.first, next(known) and run.last or 0 do
    if known[ids[row]] ~= nil then known[ids[row]] = nil end
  end
end

return run_records

-- The records of runs, which are read into columns and written from them: see `runs.lua`.

local jobs = require('lifecycle/jobs')
local records = require('lifecycle/records')

local layout = records.layout
local FORMAT, CODES, stem, known = layout.FORMAT, layout.CODES, layout.stem, layout.known

local run_records = { INLINE_BYTES = layout.INLINE_BYTES }
local NONE = {}
-- The size of a record that has nothing but its terms, without them.
local BARE_BYTES = 36

local function keys_of(ids, first, last)
  local keys = {}
  for row = first, last do keys[row - first + 1] = stem .. ids[row] end
  return unpack(keys)
end

-- Gives a run of tracked jobs that have ended the column `created_at`. It sets `apart` each row whose
-- record says more than that the job was enqueued with these terms.
function run_records.read_ended(run, terms, apart)
  local found, created = call('MGET', keys_of(run.columns.id, run.first, run.last)), run.columns.created_at or {}
  local last, created_at
  for row = run.first, run.last do
    local packed = found[row - run.first + 1]
    -- Jobs that were enqueued as one run have the same record.
    if packed ~= last then
      local is_bare = packed and string.byte(packed) == CODES.enqueued and #packed == BARE_BYTES + #terms
      last, created_at = packed, is_bare and string.find(packed, terms, 1, true) and struct.unpack('<d', packed, 2)
    end
    created[row], apart[row] = created_at or false, not created_at
  end
  run.columns.created_at = created
end

local function new_blocked_run(terms)
  local run = { first = 1, last = 0, columns = { id = {}, bytes = {}, created_at = {}, sequence = {}, group = {} } }
  return setmetatable({ run = run, state = 'blocked', has_record = true, size = 0 }, jobs.kind(terms))
end

-- Sorts into runs those of these jobs that are blocked, have no notes, and have terms that `are_allowed`.
-- Returns the runs, and the other ids.
function run_records.read_blocked(ids, are_allowed)
  local found, list, others, by_terms, seen = call('MGET', keys_of(ids, 1, #ids)), {}, {}, {}, {}
  local function run_for(terms, has_group)
    local alike = has_group and '\0' .. terms or terms
    if by_terms[alike] == nil then
      by_terms[alike] = are_allowed(jobs.kind(terms).__index) and new_blocked_run(terms)
      list[#list + 1] = by_terms[alike] or nil
    end
    return by_terms[alike]
  end
  for i = 1, #ids do
    local id, packed, job = ids[i], found[i], nil
    if packed and known[id] == nil and not seen[id] and string.byte(packed) == CODES.blocked then
      local _, created_at, _, attempt, _, _, sequence, group, terms, notes, size, rest = struct.unpack(FORMAT, packed)
      job = notes == '' and attempt == 0 and size <= layout.INLINE_BYTES and sequence ~= ''
        and run_for(terms, group ~= '')
      if job then
        local row, columns = job.run.last + 1, job.run.columns
        columns.id[row], columns.bytes[row], columns.created_at[row] = id, string.sub(packed, rest), created_at
        columns.sequence[row], columns.group[row] = sequence, group ~= '' and group
        job.run.last, job.size, seen[id] = row, job.size + size, true
      end
    end
    if not job then others[#others + 1] = id end
  end
  for _, job in ipairs(list) do
    for name, column in pairs(job.run.columns) do
      if column[1] then job[name], jobs.in_use[name] = column[1], true end
    end
  end
  if list[1] then require('migration/gate').pass() end
  return list, others
end

-- Blocked jobs get the column `changed_at`, which orders them.
local function write_all(job)
  local state, columns, node, terms = job.state, job.run.columns, job.node or '', job.terms
  local is_blocked, expiry = state == 'blocked', jobs.IS_ENDED[state] and whole(records.keep_ms(job))
  local ids, created, times = columns.id, columns.created_at or NONE, columns.changed_at or {}
  local bodies = is_blocked and columns.bytes or expiry and columns.result or NONE
  local sequences, groups = columns.sequence or NONE, columns.group or NONE
  local attempts, durations = columns.attempt or NONE, columns.took_ms or NONE
  local shared_sequence, shared_group = job.sequence or '', job.group or ''
  local are_same = not (is_blocked or expiry or columns.created_at or columns.sequence or columns.group)
  local redis_call, pack, changed_at, packed = redis.call, struct.pack, records.tick(), nil
  for row = job.run.first, job.run.last do
    if is_blocked then
      changed_at = records.tick()
      times[row] = changed_at
    end
    if not (are_same and packed) then
      local sequence, group, body = sequences[row] or shared_sequence, groups[row] or shared_group, bodies[row] or ''
      packed = pack(FORMAT, CODES[state], created[row] or job.created_at, changed_at,
        math.min(attempts[row] or job.attempt or 0, 65535), durations[row] or job.took_ms or 0, #node, node,
        #sequence, sequence, #group, group, #terms, terms, 0, '', #body) .. body
    end
    local name = stem .. ids[row]
    if expiry then redis_call('SET', name, packed, 'PX', expiry) else redis_call('SET', name, packed) end
  end
  columns.changed_at = times
end

-- A run's records are written at once. Whatever wants one of them later reads it again.
function run_records.write(job)
  local run, ids = job.run, job.run.columns.id
  local has_records = job.track or job.state == 'blocked'
  if not (has_records or job.has_record) then return end
  if has_records then write_all(job) else call('DEL', keys_of(ids, run.first, run.last)) end
  job.has_record = has_records
  for row = run.first, run.last do
    if known[ids[row]] ~= nil then known[ids[row]] = nil end
  end
end

return run_records

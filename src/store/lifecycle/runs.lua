-- A *run* is several jobs of one step that no rule can tell apart: they have the same terms and no notes,
-- and are all new, all blocked, or have all succeeded. The first stands for them all, so that each hook
-- is asked once. Code that writes reads the others with `jobs.each`.
--
-- A run is rows `first` to `last` of some `columns`. A job that is set apart is handled like any other.

local hooks = require('lifecycle/hooks')
local jobs = require('lifecycle/jobs')
local place = require('lifecycle/place')
local release = require('lifecycle/release')
local run_records = require('lifecycle/run_records')
local INLINE_BYTES = require('lifecycle/packing').INLINE_BYTES

local runs = {}

-- The fields that a job of a run may have. 'all' means that if one job has the field, all must. A
-- feature's field is allowed if the feature takes runs.
local ALLOWED = setmetatable({
  terms = true, notes = true, queue = true, class = true, track = true, keep_ms = true, halts = true, id = 'all',
  bytes = true, position = true, outcome = true, attempt = true, took_ms = true, result = true,
  may_have_record = true, whole_seconds = true,
}, { __index = function(_, field) return (hooks.of(field) or {}).takes_runs and 'all' end })

local function is_allowed(fields)
  for name in pairs(fields) do
    if not ALLOWED[name] then return false end
  end
  return true
end

local function fields_of(sent, row) return sent.metatables[sent.kinds[row] or 1].__index end

-- The rows that have too much or too little for a run.
local function odd_rows(sent)
  local apart, is_partial = {}, {}
  for _, name in ipairs(sent.partial) do is_partial[name] = true end
  for name, values in pairs(sent.columns) do
    local must_have = ALLOWED[name] == 'all'
    if not ALLOWED[name] or must_have and is_partial[name] then
      for row = 1, sent.count do
        if must_have == not values[row] then apart[row] = true end
      end
    end
  end
  for _, bodies in ipairs(sent.longest > INLINE_BYTES and { sent.columns.bytes or {}, sent.columns.result } or {}) do
    for row = 1, #bodies do
      if bodies[row] and #bodies[row] > INLINE_BYTES then apart[row] = true end
    end
  end
  return apart
end

-- By its first row, each stretch of rows that are of one kind and not `apart`.
local function find(sent, apart)
  local found, numbers, first = {}, sent.kinds, 1
  local is_one_stretch = not (numbers[1] or next(apart))
  for row = is_one_stretch and sent.count + 1 or 2, sent.count + 1 do
    if row > sent.count or apart[row] or apart[first] or numbers[row] ~= numbers[first] then
      if row - first > 1 and is_allowed(fields_of(sent, first)) then
        found[first] = { first = first, last = row - 1, columns = sent.columns }
      end
      first = row
    end
  end
  return found
end

local function is_run(job) return job.run end

-- Whether no condition holds any of these runs. A job that one holds gets notes of its own.
local function are_free(list) return not next((release.judge(list))) end

function runs.of_new_jobs(sent)
  jobs.open_table(sent)
  -- A dependency, a lock or a chosen id can tie a job to one that would be in a run.
  local may_run = is_allowed(sent.columns) and not jobs.in_use.may_have_record
  for _, metatable in ipairs(sent.metatables) do may_run = may_run and is_allowed(metatable.__index) end
  if not may_run then return jobs.from_table(sent) end

  local apart, has_changed = odd_rows(sent), false
  local list = jobs.from_table(sent, find(sent, apart))
  local found = jobs.split(list, is_run)
  if not are_free(found) then return jobs.from_table(sent) end
  hooks.call('set_apart', found, function(job, i) apart[job.run.first + i - 1], has_changed = true, true end)
  return has_changed and jobs.from_table(sent, find(sent, apart)) or list
end

local function of_ended_jobs(sent)
  local apart, outcomes, known = odd_rows(sent), sent.columns.outcome or {}, sent.columns.may_have_record
  for row = 1, #outcomes do apart[row] = apart[row] or outcomes[row] ~= 'succeeded' or nil end
  for row, run in pairs(find(sent, apart)) do
    local fields = fields_of(sent, row)
    if fields.track then run_records.read_ended(run, fields.terms, apart) end
    -- A job that is not tracked has a record only if something has happened to it.
    for other = row, not fields.track and (known or fields.may_have_record) and run.last or 0 do
      apart[other] = fields.may_have_record or known[other]
    end
  end
  local list = jobs.from_table(sent, find(sent, apart))
  place.check_features((jobs.split(list, is_run)))
  return list
end

-- After an error there are no runs, so that a broken key holds up only the jobs that need it.
function runs.of_ended_jobs(sent)
  jobs.open_table(sent)
  -- A job that begins to wait may put a note on the job that it waits for.
  local may_run = sent.columns.id and (sent.shared.outcome or 'succeeded') == 'succeeded' and not sent.columns.awaiting
  local ok, list = false, nil
  if may_run then ok, list = pcall(of_ended_jobs, sent) end
  return ok and list or jobs.from_table(sent)
end

local function of_released_jobs(ids)
  local list, others = run_records.read_blocked(ids, is_allowed)
  local is_sure = true
  place.check(list)
  hooks.call('set_apart', list, function() is_sure = false end)
  if is_sure and are_free(list) then return list, others end
end

-- Of the jobs with these ids, the runs of blocked ones that nothing holds any more; and the other ids.
function runs.of_released_jobs(ids)
  local ok, list, others = pcall(of_released_jobs, ids)
  if ok and list then return list, others end
  return {}, ids
end

return runs

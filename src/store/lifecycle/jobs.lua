-- A job, as the lifecycle and the features see it. `jobs.rs` says what each field means.
--
-- Its *terms* are JSON that many jobs have in common, so they are decoded once and read through a
-- metatable. Its *notes* are what features have written into its record. Only a job that has an `id`
-- can have a record. A job with a `run` stands for several that are alike: see `runs.lua`.

local jobs = {}

-- The fields that any job of this script has, so that a feature that none uses costs nothing.
local in_use = {}
jobs.in_use = in_use

-- Shared, and never written to.
local NO_NOTES = {}
jobs.NO_NOTES = NO_NOTES
jobs.IS_ENDED = { succeeded = true, discarded = true, dead = true, cancelled = true }

local kinds = {}
function jobs.kind(terms)
  if not kinds[terms] then
    local fields = cjson.decode(terms)
    for name in pairs(fields) do in_use[name] = true end
    fields.terms, fields.notes = terms, NO_NOTES
    kinds[terms] = { __index = fields }
  end
  return kinds[terms]
end

function jobs.new(terms, fields)
  for name in pairs(fields) do in_use[name] = true end
  return setmetatable(fields, jobs.kind(cjson.encode(terms)))
end

-- Gives a `JobTable` all of its `columns`, and the `metatables` of its kinds. A value that all jobs have
-- is `shared`. Call it before any write, since it may ask for a migration.
function jobs.open_table(sent)
  if sent.metatables then return end
  if sent.columns.id then require('migration/gate').pass() end
  sent.metatables = {}
  for i, terms in ipairs(sent.terms) do
    local fields = {}
    for name, value in pairs(jobs.kind(terms).__index) do fields[name] = value end
    for name, value in pairs(sent.shared) do fields[name], in_use[name] = value, true end
    sent.metatables[i] = { __index = fields }
  end
  for name, values in pairs(sent.attached) do
    local first = sent.counted[name]
    for i = 1, #values do values[i] = ARGV[values[i]] or false end
    sent.columns[name], sent.counted[name] = first and { unpack(ARGV, first, first + sent.count - 1) } or values, nil
  end
  for name, first in pairs(sent.counted) do
    local values = sent.columns[name]
    for i = 1, sent.count do values[i] = first + i - 1 end
  end
  for name in pairs(sent.columns) do in_use[name] = true end
end

-- The jobs of a `JobTable`. `runs` may have, by their first rows, runs that are each to be one job.
function jobs.from_table(sent, runs)
  jobs.open_table(sent)
  local list, rows, row, count, metatables, numbers = {}, {}, 1, 0, sent.metatables, sent.kinds
  while row <= sent.count do
    -- Naming the usual fields gives the table its size at once.
    local job = { id = nil, state = nil, position = nil, is_moved = nil, notes = NO_NOTES }
    count = count + 1
    list[count], rows[count] = setmetatable(job, metatables[numbers[row] or 1]), row
    if runs and runs[row] then job.run, row = runs[row], runs[row].last end
    row = row + 1
  end
  for name, values in pairs(sent.columns) do
    for i = 1, count do
      local value = values[rows[i]]
      if value then list[i][name] = value end
    end
  end
  return list
end

-- The value that every job of a list has in this field, or false. Most steps move jobs of one kind, so
-- the list remembers the answer, and the functions below give back the list itself when they can.
local function common(list, field)
  if list[field] == nil then
    local value = list[1] and list[1][field] or false
    for i = 2, value and #list or 0 do
      if list[i][field] ~= value then value = false break end
    end
    list[field] = value
  end
  return list[field]
end
jobs.common = common

-- The jobs that have this field, as lists by its value; and the values, in their order.
function jobs.sort_by(list, field)
  if common(list, field) then return { [list[field]] = list }, { list[field] } end
  local lists, values, count = {}, {}, 0
  for i = 1, #list do
    local job = list[i]
    local value = job[field]
    local sorted = lists[value]
    if sorted then
      sorted[#sorted + 1] = job
    elseif value then
      count = count + 1
      lists[value], values[count] = { job }, value
    end
  end
  return lists, values
end

-- The jobs that pass a test, and the others.
function jobs.split(list, passes)
  local first = 1
  while list[first] and passes(list[first]) do first = first + 1 end
  if not list[first] then return list, {} end
  local passed, others = { unpack(list, 1, first - 1) }, { list[first] }
  for i = first + 1, #list do
    local side = passes(list[i]) and passed or others
    side[#side + 1] = list[i]
  end
  return passed, others
end

-- One field of each job, those of runs included. A job that lacks it gives false or nil.
function jobs.each(list, field)
  local only = #list == 1 and list[1].run
  if only and only.columns[field] then return { unpack(only.columns[field], only.first, only.last) } end
  if only and not list[1][field] then return {} end
  local values, count = {}, 0
  for i = 1, #list do
    local job = list[i]
    local run = job.run
    if run then
      local column, shift = run.columns[field], count + 1 - run.first
      count = run.last + shift
      if column then
        for row = run.first, run.last do values[row + shift] = column[row] or false end
      else
        local shared = job[field] or false
        for row = run.first, run.last do values[row + shift] = shared end
      end
    else
      count = count + 1
      values[count] = job[field] or false
    end
  end
  return values
end

-- How many jobs this one stands for.
function jobs.count(job) return job.run and job.run.last - job.run.first + 1 or 1 end

return jobs

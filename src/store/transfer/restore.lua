-- Stores one line of an export that is not a job. `mod.rs` says what each kind has. Nothing that is
-- there already is changed, so an export can be imported where it came from.
--
-- Request: the line.
-- Reply: refusal?.

require('migration/gate').pass()
local admit = require('lifecycle/admit')
local cancel = require('lifecycle/cancel')
local finish = require('lifecycle/finish')
local jobs = require('lifecycle/jobs')
local records = require('lifecycle/records')
local tally = require('features/batch/tally')
local work = require('lifecycle/work')

local line, known, restore = request, records.get(request.id), {}

local function store(terms)
  terms.track, terms.batch, terms.keep_ms, terms.even_if_failed = true, line.batch, line.keep_ms, line.even_if_failed
  local after = line.after[1] and line.after or nil
  local job = jobs.new(terms, { id = line.id, after = after, may_close_cycle = after and true })
  local plan, refusal = admit.plan({ job })
  if refusal then return refusal end
  require_command('SET', '')
  admit.apply(plan)
end

function restore.batch()
  local outer = line.batch and tally.batch(line.batch)
  return not known and store({
    is_batch = true, is_restored = true, class = line.name or 'batch', name = line.name,
    depth = outer and outer.depth + 1 or 1, patience_ms = line.patience_ms,
  })
end

function restore.stand_in()
  if not line.after[1] then return 'the stand-in ' .. line.id .. ' comes after nothing' end
  return not known and store({ stands_for = line.after[1], counts_as = line.counts_as })
end

function restore.ended()
  if known then return end
  require_command('SET', '')
  local job = jobs.new({ track = true, class = line.class_name, queue = line.queue }, { id = line.id })
  records.begin(job)
  job.outcome, job.result, job.error = line.state, line.result, line.error
  finish.finish({ job })
end

function restore.steps()
  if not known or records.will_expire(known) then require('features/step/imported').stage(line) end
end

local function is_being_restored() return known and known.is_restored and known.notes.phase == 'open' end

-- `first` is how many came before these, so that a line which is sent again counts nothing twice.
function restore.members()
  if not is_being_restored() or (known.notes.restored or 0) > line.first or not line.members[1] then return end
  tally.check(known)
  require_command('SET', '')
  for _, member in ipairs(line.members) do
    member.state, member.notes = member.error and 'discarded' or 'succeeded', { error = member.error }
  end
  tally.add(known, line.members)
  tally.count(known, line.members)
  records.note(known, 'restored', line.first + #line.members)
end

function restore.close()
  if not is_being_restored() then return end
  allow_over_maxmemory()
  work.check()
  records.note(known, 'phase', line.phase)
  if line.cancelled > 0 then records.note(known, 'dropped', math.max(known.notes.dropped or 0, line.cancelled)) end
  if line.cancelled > 0 or line.phase == 'abandoned' then records.note(known, 'is_lost', true) end
  if line.reason then cancel.cancel(known, line.reason) end
  work.add('batch', known.id)
end

return named({ refusal = restore[line.record]() or nil })

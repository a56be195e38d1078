-- Stores jobs that need more than an LPUSH or `schedule.lua`: those with features, from cron, or for several places.
--
-- Request: whole_seconds, tick? (see cron/entry.lua), and jobs, each with bytes, and wait_ms? or at?.
-- Reply: refusal?; or duplicates, each { its number, the id of the job that is there in its stead, the
--   bytes of that job if it is dead and this one is to replace it }; or is_served, if the tick is not due
--   or has been served already.

local admit = require('lifecycle/admit')
local jobs = require('lifecycle/jobs')

local sent = request.jobs
local list = sent.count > 1 and require('lifecycle/runs').of_new_jobs(sent) or jobs.from_table(sent)
local time, tick = now(), request.tick
local cron = tick and require('cron/entry')
local cron_entry = tick and cron.read_entry(tick.name)
if tick and not cron.is_unserved(tick, cron_entry, time) then return named({ is_served = 1 }) end

admit.set_due_times(list, request.whole_seconds)
local plan, refusal = admit.plan(list)
if refusal then return named({ refusal = refusal }) end
-- A full Redis refuses a script only by its first write.
if jobs.in_use.id then require_command('SET', '') end
admit.apply(plan)
if tick then cron.note_served(tick, cron_entry, time) end

local duplicates = {}
for i, job in ipairs(plan.duplicates[1] and list or {}) do
  if job.holder then duplicates[#duplicates + 1] = { i, job.holder, job.dead_twin or false } end
end
return named({ duplicates = duplicates })

-- Records steps for several of a node's threads at once.
--
-- Request: node, epoch. Then two arguments for each run: its JSON, with id, queue, field? and digest? (of a
--   job that has a crash record); and the entry. Without a field, the run is about to read its steps.
-- Reply: nil if the epoch has ended; else for each run { status, text }. The status is written, stands (the
--   text is the entry that was there), lost (the job has ended elsewhere) or refused (the text is an error).

local entries = require('features/step/entries')
local keys = require('features/step/keys')
local parse = require('lifecycle/parse')
local is_in_epoch = require('shared/epoch').is_in_epoch

local runs = {}
for i = 2, #ARGV, 2 do
  local run = cjson.decode(ARGV[i])
  run.entry, runs[i / 2] = ARGV[i + 1], run
  if not run.field then require('migration/gate').pass() end
end
allow_over_maxmemory()
if not is_in_epoch(request.node, request.epoch) then return false end

local function open(run)
  if call('HLEN', keys.steps(run.id)) > 0 then return { 'stands', '' } end
  local jobs, records = require('lifecycle/jobs'), require('lifecycle/records')
  local job = records.get(run.id)
  if not job or jobs.IS_ENDED[job.state] then
    -- Either another program has pushed or retried the job, or this run has lost it.
    local bytes = require('lifecycle/search').find(in_progress_key(run.queue, request.node), run.id)
    if bytes == false then return { 'lost', '' } end
    if not job then
      job = bytes and parse.job(bytes, run.queue)
        or jobs.new({ queue = run.queue, track = true }, { id = run.id })
      records.begin(job)
    end
  end
  records.note(job, 'steps', true)
  records.flush()
  call('HSET', keys.steps(run.id), '', '')
  return { 'written', '' }
end

local function record(run)
  local is_open, stored = entries.read(run)
  if not is_open then return { 'lost', '' } end
  local standing = entries.write(run, stored, run.entry)
  return { standing and 'stands' or 'written', standing or '' }
end

local replies = {}
for i, run in ipairs(runs) do
  -- One broken key must not fail the other jobs.
  local ok, reply = pcall(run.field and record or open, run)
  replies[i] = ok and reply or { 'refused', tostring(reply) }
end
return replies

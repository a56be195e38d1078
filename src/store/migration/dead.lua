-- Release c80ce06 did not note which of its failed jobs were still in `dead`, and so might return.

local converted = require('migration/converted')
local parse = require('lifecycle/parse')
local records = require('lifecycle/records')
local tally = require('features/batch/tally')
local turns = require('features/sequence/turns')
local work = require('lifecycle/work')

local dead = {}

local function convert(job)
  local record = converted.get(job.id)
  local batch = job.batch and tally.batch(job.batch)
  if batch and call('ZSCORE', tally.key(batch.id, 'failed'), job.id) then
    records.note(batch, 'mendable', (batch.notes.mendable or 0) + 1)
  end
  if record and (record.state ~= 'dead' or record.size > 0) then return end

  local halts = job.halts and job.sequence and call('LINDEX', turns.key(job.sequence), 0) == job.id
  if not record and not halts then return end
  if not record then
    record = job
    records.begin(record)
    records.set(record, 'dead')
  end
  record.body, record.size, record.is_expiring = job.bytes, #job.bytes, nil
  records.note(record, 'may_return', true)
  if halts then
    records.pin(record, 'halts', true)
    call('ZADD', turns.INDEX, turns.HALTED, job.sequence)
  end
end

-- It goes from the newest, so that neither a death nor a trim makes it miss a job.
function dead.convert(cursor)
  local seen = tonumber(cursor) or 0
  while work.has_room() do
    local bytes = redis.pcall('ZREVRANGE', key('dead'), seen, seen)[1]
    if not bytes then return end
    local job = parse.job(bytes)
    if job.id then convert(job) end
    seen = seen + 1
    work.spend(0.5, #bytes)
  end
  return seen
end

return dead

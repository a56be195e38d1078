-- A debounced job is put off by each duplicate. It has a record for as long as it waits for its time,
-- since that says when it was enqueued, and which member of `schedule` it is.

local records = require('lifecycle/records')

local debounce = {}

function debounce.keep_record(job, is_waiting) records.pin(job, 'debounced', is_waiting) end

-- Makes the holder due when its duplicate `job` would have been, within the longest wait.
function debounce.put_off(job)
  local holder = job.due and records.get(job.holder)
  if not holder then return end
  local latest = holder.created_at / 1e6 + job.longest_wait_ms / 1000
  -- Verk's scores are whole seconds.
  local due = math.min(job.due, job.due % 1 == 0 and math.ceil(latest) or latest)
  local score = due % 1 == 0 and whole(due) or string.format('%.6f', due)
  if holder.state == 'scheduled' then
    call('ZADD', key('schedule'), 'XX', 'GT', score, records.body(holder) or '')
  elseif holder.state == 'blocked' and due > (tonumber(holder.notes.due) or 0) then
    records.note(holder, 'due', score)
  end
end

return debounce

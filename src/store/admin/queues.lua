-- Reads queues from the first on, until their next jobs have used up the bytes.
--
-- Request: queues, sizes_only, bytes.
-- Reply: for each queue read, { size, when the next job was enqueued or nil, paused, limit or nil,
--   rate or nil, processed, failed, blocked, complaint }.

local enqueued_at_of = require('features/group/backlog').enqueued_at_of
local longest_waiting = require('features/group/backlog').longest_waiting

local queue, complaint
local bytes_left = request.bytes

-- One broken key must not hide the other queues.
local function read(command, name, ...)
  local ok, reply = pcall(call, command, key(name, queue), ...)
  if not ok then complaint = reply end
  return ok and reply
end

local function next_enqueued_at(has_groups)
  local jobs, earliest = has_groups and longest_waiting(queue) or {}, false
  jobs[#jobs + 1] = read('LINDEX', 'queue', -1) or nil
  for _, job in ipairs(jobs) do
    local at = enqueued_at_of(job)
    if at and (not earliest or tonumber(at) < tonumber(earliest)) then earliest = at end
    bytes_left = bytes_left - #job
  end
  return earliest
end

local rows = {}
for i, name in ipairs(request.queues) do
  queue, complaint = name, ''
  local grouped = tonumber(read('HGET', 'reverk:group-state', 'size')) or 0
  local row = { (read('LLEN', 'queue') or 0) + grouped, false, 0, false, false, 0, 0 }
  if not request.sizes_only then
    if row[1] > 0 then
      local is_readable, at = pcall(next_enqueued_at, grouped > 0)
      row[2] = is_readable and at
    end
    if read('EXISTS', 'reverk:paused', key('reverk:limit', queue), key('reverk:rate', queue)) > 0 then
      row[3], row[4], row[5] = read('EXISTS', 'reverk:paused'), read('GET', 'reverk:limit'), read('GET', 'reverk:rate')
    end
    row[6], row[7] = tonumber(read('GET', 'stat:processed')) or 0, tonumber(read('GET', 'stat:failed')) or 0
  end
  row[8] = read('ZCARD', 'reverk:blocked') or 0
  row[9], rows[i] = complaint, row
  if bytes_left <= 0 then break end
end
return rows

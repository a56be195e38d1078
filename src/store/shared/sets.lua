-- Adds a job to a sorted set. A set would merge two jobs with the same bytes, so a twin gets
-- trailing blanks, which JSON ignores, that spell a number in binary. Returns the bytes as stored.
local serial
local function add_distinct(set, time, whole_seconds, job)
  local score = whole_seconds and whole(time) or string.format('%.6f', time)
  local member = job
  while call('ZADD', set, 'NX', score, member) == 0 do
    serial = (serial or math.floor(now() * 1e6) % 2 ^ 30) + 1
    local blanks, rest = '', serial
    while rest > 0 do blanks, rest = blanks .. (rest % 2 == 1 and '\t' or ' '), math.floor(rest / 2) end
    member = job .. blanks
  end
  return member
end

-- A whole-second score is rounded up, so that the job is never early.
local function add_due(set, time, whole_seconds, job)
  return add_distinct(set, whole_seconds and math.ceil(time) or time, whole_seconds, job)
end

return { add_distinct = add_distinct, add_due = add_due }

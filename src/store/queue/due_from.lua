-- Reads a batch of due jobs that come after a cursor, for a node that leaves some of them in the set.
--
-- Request: set, jobs and bytes (the most to read), and the cursor: score?, and ties (how many
--   members with that score it has passed).
-- Reply: rank (the cursor's), previous (the digest of the member before it, or ''), jobs, score? and
--   ties (a cursor just past the last job), next_in? (seconds until more are due).

local gather = require('shared/lists').gather

local place, time = key(request.set), now()
local function from_rank(first)
  return function(skip, count) return call('ZRANGE', place, whole(first + skip), whole(first + skip + count - 1)) end
end
local function below(score) return call('ZCOUNT', place, '-inf', '(' .. score) end
local function through(score) return call('ZCOUNT', place, '-inf', score) end

local rank = request.score and math.min(below(request.score) + request.ties, through(request.score)) or 0
local previous = rank > 0 and redis.sha1hex(from_rank(rank - 1)(0, 1)[1]) or ''
local due = math.max(0, through(string.format('%.6f', time)) - rank)
local jobs = gather(from_rank(rank), math.min(due, request.jobs), request.bytes)

local after, score, ties, wait = rank + #jobs, nil, 0, '0'
if #jobs > 0 then
  score = call('ZSCORE', place, jobs[#jobs])
  ties = after - below(score)
end
if #jobs == due then
  local soonest = tonumber(call('ZRANGE', place, whole(after), whole(after), 'WITHSCORES')[2])
  wait = soonest and string.format('%.6f', math.max(soonest - time, 0.001))
end
return named({ rank = rank, previous = previous, jobs = jobs, score = score, ties = ties, next_in = wait })

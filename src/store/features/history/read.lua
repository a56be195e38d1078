-- Reads the ids of the latest jobs that have a tag.
--
-- Request: tag, most.
-- Reply: the ids, newest first.

local index = require('features/history/index')
local records = require('lifecycle/records')

local CHUNK = 100
local most, rows = math.min(request.most, index.MOST), {}

-- A record may have expired before its set has, and its id have passed to another job.
local function has_tag(job)
  for _, tag in ipairs(job and job.notes.tags or {}) do
    if tag == request.tag then return true end
  end
end

local seen = {}
local function read(set)
  local count, offset = 0, 0
  repeat
    local ids = call('ZREVRANGE', set, offset, offset + math.min(CHUNK, math.max(most, offset)) - 1)
    records.load(ids)
    for _, id in ipairs(ids) do
      local job = records.get(id)
      if not seen[id] and has_tag(job) then rows[#rows + 1], seen[id], count = job, true, count + 1 end
    end
    offset = offset + #ids
  until #ids == 0 or count >= most
end

if most == 0 then return {} end
read(index.live_key(request.tag))
read(index.ended_key(request.tag))
table.sort(rows, function(one, other) return one.created_at > other.created_at end)
local ids = {}
for i = 1, math.min(most, #rows) do ids[i] = rows[i].id end
return ids

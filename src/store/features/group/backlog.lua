-- What a queue's groups add to its figures.

local groups_of = require('features/group/groups').groups_of

-- In epoch seconds, as text; or false.
local function enqueued_at_of(job)
  local is_readable, at = pcall(function()
    local fields = cjson.decode(job)
    local at = tonumber(fields.enqueued_at) or fields.created_at
    return string.format('%.3f', at > 1e11 and at / 1000 or at)
  end)
  return is_readable and at
end

local function grouped_size(queue) return tonumber(call('HGET', key('reverk:group-state', queue), 'size')) or 0 end

-- Finding the oldest job would take a look at every group. These are the likeliest: the next jobs
-- of the group that has had jobs for longest, of the one whose turn is next, and of the largest.
local function longest_waiting(queue)
  local groups, jobs = groups_of(queue), {}
  for set, rank in pairs({ [groups.index] = 0, [groups.turns] = 0, [groups.backlogs] = -1 }) do
    local name = call('ZRANGE', set, rank, rank)[1]
    jobs[#jobs + 1] = name and call('LINDEX', groups.lists .. name, -1) or nil
  end
  return jobs
end

return { grouped_size = grouped_size, longest_waiting = longest_waiting, enqueued_at_of = enqueued_at_of }

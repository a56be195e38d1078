-- A blocked job is the body of its record, and is listed in `blocked_index.lua`.

local records = require('lifecycle/records')

local blocked = {}

function blocked.add(list)
  for i = 1, #list do
    local job = list[i]
    records.set(job, 'blocked', job.bytes)
    if job.due then records.note(job, 'due', string.format('%.6f', job.due)) end
  end
  require('lifecycle/blocked_index').add(list)
end

-- Call it while their state still says which of them are blocked.
function blocked.remove(list)
  local leaving = {}
  for i = 1, #list do
    if list[i].state == 'blocked' then leaving[#leaving + 1] = list[i] end
  end
  if leaving[1] then require('lifecycle/blocked_index').remove(leaving) end
end

return blocked

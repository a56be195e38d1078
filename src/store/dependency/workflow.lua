-- Reads a job or a batch and what is linked to it, nearest first.
--
-- Request: id, most (steps).
-- Reply: steps, the first being the one asked for; is_partial (0 or 1).

require('ending/hooks')
local batches = require('batch/batches').batches
local links = require('dependency/links').links
local status_key = require('status/records').status_key

local queue, is_queued, steps, is_partial = { request.id }, { [request.id] = true }, {}, false

local function follow(ids)
  for id in string.gmatch(ids or '', '[^\n]+') do
    if not is_queued[id] then
      if #queue == request.most then is_partial = true return end
      queue[#queue + 1], is_queued[id] = id, true
    end
  end
end

local at = 1
while queue[at] do
  local id = queue[at]
  local status = call('HMGET', status_key(id), 'state', 'class', 'is_batch')
  if status[1] then
    local linked = call('HMGET', links.key(id), 'after', 'next', 'batch', 'mode')
    local after = {}
    for earlier in string.gmatch(linked[1] or '', '[^\n]+') do
      if at > 1 and #after == request.most then break end
      after[#after + 1] = earlier
    end
    local waits_for = at == 1 and call('ZRANGEBYSCORE', links.awaits_key(id), 0, 0) or {}
    local batch = linked[3] ~= '' and linked[3] or nil
    local around = at == 1 and batch and batches.read(batch)
    if around and around.is_blocked then table.insert(waits_for, batch) end
    follow(table.concat(waits_for, '\n'))
    follow(table.concat(after, '\n'))
    follow(linked[2])
    follow(batch)
    is_partial = is_partial or call('ZCARD', links.dependants_key(id)) > request.most
    steps[#steps + 1] = named({
      id = id, state = status[1], title = status[2] or id, is_batch = status[3] and 1 or 0,
      after = after, waits_for = waits_for, batch = batch, mode = linked[4] or nil,
    })
  elseif at == 1 then
    break
  end
  at = at + 1
end
return named({ steps = steps, is_partial = is_partial and 1 or 0 })

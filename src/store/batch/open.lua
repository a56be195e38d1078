-- Makes a batch, open for members.
--
-- Request: id, keep_ms, patience_ms, name?, parent?, after?, even_if_failed?.
-- Reply: refusal?.

require('ending/hooks')
local batches = require('batch/batches').batches
local links = require('dependency/links').links
local work = require('shared/work').work

local MOST_DEPTH = 32
local id, parent = request.id, request.parent and batches.read(request.parent)
local node = { id = id, after = request.after, batch = request.parent, is_batch = true, mode = request.even_if_failed and 'any' }
local depth = parent and parent.depth + 1 or 1
local refusal = request.parent and batches.refusal(request.parent) or links.refusal(node)
if depth > MOST_DEPTH then refusal = 'batches nest at most ' .. MOST_DEPTH .. ' deep' end
if refusal then return named({ refusal = refusal }) end
work.check()
call('ZCARD', key('reverk:batches'))

call('HSET', batches.key(id), 'phase', 'open', 'created_at', string.format('%.6f', now()), 'depth', depth,
  'keep_ms', whole(request.keep_ms), 'patience_ms', whole(request.patience_ms))
local batch = batches.read(id)
batches.touch(batch)
batches.set(batch, 'name', request.name)
batches.set(batch, 'parent', request.parent)
if request.after or parent and parent.is_blocked then batches.set(batch, 'is_blocked', 1) end
batches.show_as_live(batch)
links.record(node)
if parent then
  batches.touch(parent)
  batches.add(parent, id, 'B')
end
return {}

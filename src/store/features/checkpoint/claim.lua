-- Gives a running job that has no id a checkpoint of its own. Jobs with the same bytes can stand
-- in for each other, so it takes over one that such a job has left in a crash.
--
-- Request: node, epoch, queue, name, only_if_any (do nothing unless such a job has a checkpoint).
-- Reply: nil if the epoch has ended; else whether the job now has a claim.

local checkpoints = require('features/checkpoint/checkpoints')
local is_in_epoch = require('shared/epoch').is_in_epoch

allow_over_maxmemory()
if not is_in_epoch(request.node, request.epoch) then return false end

local digest = string.match(request.name, '^%x+')
local list = string.sub(in_progress_key(request.queue, request.node), #key('') + 1)
local claims = checkpoints.claims_of(digest)
for _, claim in ipairs(claims) do
  if claim.name == request.name then return 1 end
end

-- Release c80ce06 named every checkpoint after the digest alone.
local orphan = checkpoints.orphans_among(claims, digest, list)[1]
local source = checkpoints.checkpoint_key(orphan and orphan.name or digest)
local checkpoint = call('GET', source)
if request.only_if_any and #claims == 0 and not checkpoint then return 0 end

call('RPUSH', checkpoints.claims_key(digest), request.name .. ' ' .. list)
if checkpoint then
  call('SET', checkpoints.checkpoint_key(request.name), checkpoint)
  call('DEL', source)
end
if orphan then checkpoints.keep(orphan.name) end
return 1

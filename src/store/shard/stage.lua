-- Fills a queue's outbox from its front, unless it is full or the queue is no longer limited.
--
-- Request: queue, token (for a new batch), jobs and bytes (the most to take).
-- Reply: nil if the outbox is empty; else { its token, its jobs oldest first }.

local from_right = require('shared/lists').from_right
local gather = require('shared/lists').gather

allow_over_maxmemory()
local queue, tokens = request.queue, key('reverk:outboxes')
local source, outbox = key('queue', queue), key('reverk:outbox', queue)

local token, jobs = call('HGET', tokens, queue), call('LRANGE', outbox, 0, -1)
if #jobs == 0 then
  if call('EXISTS', key('reverk:limit', queue), key('reverk:rate', queue)) > 0 then
    jobs = gather(from_right(source, 0), request.jobs, request.bytes)
  end
  if #jobs == 0 then
    call('HDEL', tokens, queue)
    return false
  end
  token = nil
  call('RPUSH', outbox, unpack(jobs))
  call('LTRIM', source, 0, -#jobs - 1)
end

-- Written even if it is there, so that a WAIT on this connection covers the batch.
token = token or request.token
call('HSET', tokens, queue, token)
return { token, jobs }

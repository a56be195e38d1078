-- Finds the job that a new one of the same id is to replace. A long list takes several calls.
--
-- Request: id; and list and offset, from the last reply, or both 0.
-- Reply: status, which is one of
--   free     Nothing is in the way of an enqueue
--   found    With job and version; and is_over, if it was cancelled and left behind
--   further  With list and offset
--   busy     With reason, which may pass in a moment
--   refused  With reason

local hooks = require('lifecycle/hooks')
local place = require('lifecycle/place')
local records = require('lifecycle/records')
local search = require('lifecycle/search')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

local job = records.get(request.id)
if not job then return named({ status = 'free' }) end
local is_over = IS_ENDED[job.state] and not job.notes.may_return

local function answer(status, reason) return named({ status = status, reason = reason }) end
local function found(bytes)
  return named({ status = 'found', job = bytes, version = whole(job.changed_at), is_over = is_over and 1 or 0 })
end

if job.is_batch then return answer('refused', 'it is a batch') end
if is_over and not job.notes.cancel then
  return job.notes.pins and answer('busy', 'jobs that come after it have yet to end') or answer('free')
end
if not job.queue then return answer('refused', 'it is a duplicate, and waits for the job that does its work') end
if search.is_running(job) then return answer('refused', 'it is running on ' .. job.node) end
if job.notes.cancel and not is_over then return answer('busy', 'it is being cancelled') end

local body, set = records.body(job), job.state == 'dead' and 'dead' or place.SETS[job.state]
if body and (not set or call('ZSCORE', key(set), body)) then return found(body) end

-- In the order in which a job moves.
local lists = { key('queue', job.queue), hooks.ask('list', job) or nil }
local bytes, offset = search.from_back(lists[request.list + 1] or lists[1], job.id, request.offset)
if bytes then return found(bytes) end
if offset then return named({ status = 'further', list = request.list, offset = offset }) end
if lists[request.list + 2] then return named({ status = 'further', list = request.list + 1, offset = 0 }) end
if search.may_be_held(job) then return answer('busy', 'a node has taken it, and may be running it') end
return answer('busy', 'it is not where its status says, and `reverk doctor` may know why')

-- Runs just before a unique job starts, so that a duplicate is either seen by this attempt or
-- becomes a job of its own. The newest arguments stay until the job is over, in case of a crash.
--
-- Request: id, digest, release.
-- Reply: the newest arguments, or nil.

local locks = require('features/unique/locks')

if request.release then locks.free(request.digest, request.id) end
local args = redis.pcall('GET', locks.args_key(request.id))
return type(args) == 'string' and args

-- Runs just before a unique job starts, so that a duplicate is either seen by this attempt or
-- becomes a job of its own. The newest arguments stay until the job is over, in case of a crash.
--
-- Request: lock, release.
-- Reply: the newest arguments, or nil.

local lock_key = require('unique/locks').lock_key
local newest_args_key = require('unique/locks').newest_args_key
local owns = require('unique/locks').owns

local lock = request.lock
if request.release and owns(lock) then call('DEL', lock_key(lock)) end
return redis.pcall('TYPE', newest_args_key(lock)).ok == 'string' and call('GET', newest_args_key(lock))

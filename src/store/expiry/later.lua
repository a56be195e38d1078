-- A full Redis with a volatile-* policy evicts any key that has an expiry, however distant. So a
-- key that unfinished jobs need has none, and reapers delete it when its time in this set has come.
local expiries = key('reverk:expiries')

-- Deletes the key after `ms`, or later if an earlier call said so.
local function delete_after(target, ms)
  local is_new = call('ZADD', expiries, 'GT', whole(now() * 1000 + ms), target) == 1
  -- An earlier release gave it a real expiry. The documented ACL lacks PERSIST, so this may fail.
  if is_new and call('PTTL', target) > 0 then redis.pcall('PERSIST', target) end
end

-- For a key that has been deleted, or is to stay.
local function cancel_deletion(target) call('ZREM', expiries, target) end

return { cancel_deletion = cancel_deletion, delete_after = delete_after, expiries = expiries }

-- A full Redis with a volatile-* policy evicts any key that has an expiry, however distant. So a
-- key that unfinished jobs need has none, and reapers delete it when its time in this set has come.
local expiries = key('reverk:expiries')

-- An earlier release gave the key a real expiry. The documented ACL lacks PERSIST, so this may fail.
local function drop_expiry(target)
  if call('PTTL', target) > 0 then redis.pcall('PERSIST', target) end
end

-- Deletes the key after `ms`, or later if an earlier call said so.
local function delete_after(target, ms)
  if call('ZADD', expiries, 'GT', whole(now() * 1000 + ms), target) == 1 then drop_expiry(target) end
end

-- The same for a few hundred keys at once.
local function delete_all_after(targets, ms)
  local time, members = whole(now() * 1000 + ms), {}
  for i = 1, #targets do members[2 * i - 1], members[2 * i] = time, targets[i] end
  if call('ZADD', expiries, 'GT', unpack(members)) == 0 then return end
  for i = 1, #targets do drop_expiry(targets[i]) end
end

-- For a key that has been deleted, or is to stay.
local function cancel_deletion(target) call('ZREM', expiries, target) end

return {
  cancel_deletion = cancel_deletion, delete_after = delete_after, delete_all_after = delete_all_after,
  expiries = expiries,
}

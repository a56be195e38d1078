-- Reads up to `count` entries through read(skip, count), and stops once they pass `budget` bytes.
-- Sizes are unknown until read, so only reading one at a time keeps to the budget in any order.
-- Ending a job with features takes a dozen commands, so each such one counts as 10 KB larger.
local function gather(read, count, budget, are_to_end)
  local entries, size, bytes = {}, 0, 0
  while size < count and bytes < budget do
    local entry = read(size, 1)[1]
    if not entry then break end
    if are_to_end and string.find(entry, '"reverk"', 1, true) then bytes = bytes + 10240 end
    size, bytes = size + 1, bytes + #entry
    entries[size] = entry
  end
  return entries, bytes
end

-- A reader for `gather` that starts `offset` entries from the list's right end.
local function from_right(list, offset)
  return function(skip) return { call('LINDEX', list, whole(-offset - skip - 1)) or nil } end
end

-- LREM walks the list, so a long one is left as it is. Returns whether the entry was removed.
local function remove_if_short(list, entry)
  local length = tonumber(redis.pcall('LLEN', list))
  return length ~= nil and length <= 10000 and call('LREM', list, 1, entry) == 1
end

-- A command on many arguments, of which `unpack` takes only so many at once. Pairs stay together.
local function call_all(command, target, arguments)
  for first = 1, #arguments, 2000 do
    call(command, target, unpack(arguments, first, math.min(#arguments, first + 1999)))
  end
end

-- Redis searches a compact hash from end to end, and a long field makes it a table for good. This sets a
-- field, and does that too. The long one is no name of ours, since it is not text.
local function set_in_table(hash, field, value)
  local filler = string.rep('\255', 65)
  call('HSET', hash, filler, '0', field, value)
  call('HDEL', hash, filler)
end

-- Slots are never counted up and down: the field is the length of the node's list.
local function record_held(queue, node, length)
  if length > 0 then
    call('HSET', key('reverk:held', queue), node, length)
  else
    call('HDEL', key('reverk:held', queue), node)
  end
end

return {
  call_all = call_all, from_right = from_right, gather = gather, record_held = record_held,
  remove_if_short = remove_if_short, set_in_table = set_in_table,
}

-- A job's messages, in one hash. Those of each name form a line.
--
--   count, bytes              how many the job has been sent, and the size of those not yet taken
--   sent NAME, taken NAME     the numbers of that name's last message, and of the last one taken
--   NUMBER NAME               a message: its place among all of the job's, a space, and its JSON
--   key NAME, a newline, KEY  says that a message with this key has come

local keys = require('features/step/keys')

local inbox = {}

local function numbers(id, ...)
  local values = call('HMGET', keys.inbox(id), ...)
  for i = 1, #values do values[i] = tonumber(values[i]) or 0 end
  return unpack(values)
end

-- The number of the next message of this name, if there is one.
local function next_number(id, name)
  local sent, taken = numbers(id, 'sent ' .. name, 'taken ' .. name)
  return taken < sent and taken + 1 or nil
end

local function key_field(letter) return 'key ' .. letter.name .. '\n' .. letter.key end

function inbox.has_had(letter)
  return letter.key and call('HEXISTS', keys.inbox(letter.id), key_field(letter)) == 1
end

-- Says whether there was room.
function inbox.add(letter, json, limits)
  local count, bytes, sent = numbers(letter.id, 'count', 'bytes', 'sent ' .. letter.name)
  if count >= limits.messages or bytes + #json > limits.bytes then return false end
  local fields = {
    'count', count + 1, 'bytes', bytes + #json, 'sent ' .. letter.name, sent + 1,
    (sent + 1) .. ' ' .. letter.name, (count + 1) .. ' ' .. json,
  }
  if letter.key then fields[9], fields[10] = key_field(letter), '' end
  call('HSET', keys.inbox(letter.id), unpack(fields))
  return true
end

function inbox.has_any(id, names)
  for _, name in ipairs(names) do
    if next_number(id, name) then return true end
  end
  return false
end

-- The oldest message that has one of these names, as { name, json }, for `remove`.
function inbox.oldest(id, names)
  local oldest
  for _, name in ipairs(names) do
    local number = next_number(id, name)
    if number then
      local place, json = string.match(call('HGET', keys.inbox(id), number .. ' ' .. name), '^(%d+) (.*)$')
      if not oldest or tonumber(place) < oldest.place then
        oldest = { name = name, json = json, number = number, place = tonumber(place) }
      end
    end
  end
  return oldest
end

function inbox.remove(id, message)
  call('HSET', keys.inbox(id), 'taken ' .. message.name, message.number, 'bytes', numbers(id, 'bytes') - #message.json)
  call('HDEL', keys.inbox(id), message.number .. ' ' .. message.name)
end

return inbox

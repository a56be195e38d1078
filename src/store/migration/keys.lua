-- Converts the keys that no index lists. A page of the scan may be read twice.

local converted = require('migration/converted')
local entries = require('migration/entries')
local work = require('lifecycle/work')

local keys = {}

local function is_hash(name) return redis.call('TYPE', name).ok == 'hash' end

-- A `volatile-*` policy evicts whatever has an expiry. Writing a key anew takes that away.
local function drop_expiry(name)
  local value = call('PTTL', name) >= 0 and redis.pcall('GET', name)
  if type(value) ~= 'string' then return end
  call('SET', name, value)
  work.spend(1, 2 * #value)
end

local KINDS = { checkpoint = drop_expiry, args = drop_expiry }

function KINDS.status(name, id)
  if is_hash(name) then converted.get(id) end
end

-- These two go with their status, and so are left only if that has expired or been deleted.
function KINDS.links(name, id)
  if not is_hash(name) or converted.get(id) then return end
  local packed = call('HGET', name, 'job')
  if packed then work.at('review', converted.block(entries.packed(packed)).id, 0) end
  converted.write()
  call('DEL', name)
end

function KINDS.batch(name, id)
  if not is_hash(name) or converted.get(id) then return end
  work.at('batch', id, 0)
  call('DEL', name)
end

function keys.convert(cursor)
  local stem = key('reverk:')
  local pattern = string.gsub(stem, '[%*%?%[%]\\]', '\\%0') .. '*'
  cursor = cursor or '0'
  while work.spend(5) do
    local page = call('SCAN', cursor, 'MATCH', pattern, 'COUNT', 100)
    for _, name in ipairs(page[2]) do
      if not work.has_room() then return cursor end
      local kind, id = string.match(name, '^(%a+):(.*)$', #stem + 1)
      if KINDS[kind] then KINDS[kind](name, id) end
    end
    converted.write()
    work.spend(#page[2] / 5)
    cursor = page[1]
    if cursor == '0' then return end
  end
  return cursor
end

return keys

-- The two forms in which release c80ce06 stored a job that was held: a line of JSON, and then its bytes.

local entries = {}

function entries.list_key(name) return key('reverk:sequence', name) end

local function split(entry)
  local line = string.find(entry, '\n', 1, true)
  return cjson.decode(string.sub(entry, 1, line)), string.sub(entry, line + 1)
end

-- An entry of a sequence. One whose id is false stands for a first job that has ended.
function entries.in_sequence(entry)
  local fields, bytes = split(entry)
  return { id = fields[1], queue = fields[2], due = tonumber(fields[4]), whole_seconds = fields[5], bytes = bytes }
end

-- A job that waited for its dependencies, or for its batch to start.
function entries.packed(entry)
  local about, bytes = split(entry)
  about.bytes, about.due = bytes, tonumber(about.due)
  return about
end

function entries.first_id(name)
  local entry = redis.pcall('LINDEX', entries.list_key(name), 0)
  return type(entry) == 'string' and entries.in_sequence(entry).id
end

return entries

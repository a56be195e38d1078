-- A job, as the lifecycle and the features see it. `jobs.rs` says what each field means.
--
-- Its *terms* are JSON that many jobs have in common, so they are decoded once and read through a
-- metatable. Its *notes* are what features have written into its record. Only a job that has an `id`
-- can have a record.

local jobs = {}

-- The fields that any job of this script has, so that a feature that none uses costs nothing.
local in_use = {}
jobs.in_use = in_use

-- Shared, and never written to.
jobs.NO_NOTES = {}
jobs.IS_ENDED = { succeeded = true, discarded = true, dead = true, cancelled = true }

local kinds = {}
function jobs.kind(terms)
  if not kinds[terms] then
    local fields = cjson.decode(terms)
    for name in pairs(fields) do in_use[name] = true end
    fields.terms, fields.notes = terms, jobs.NO_NOTES
    kinds[terms] = { __index = fields }
  end
  return kinds[terms]
end

function jobs.new(terms, fields)
  for name in pairs(fields) do in_use[name] = true end
  return setmetatable(fields, jobs.kind(cjson.encode(terms)))
end

-- Reads a `JobTable`. Call it before any write, since it may ask for a migration.
function jobs.from_table(sent)
  if sent.columns.id then require('migration/gate').pass() end
  local list, kinds_sent = {}, {}
  for i, terms in ipairs(sent.terms) do kinds_sent[i] = jobs.kind(terms) end
  for i, kind in ipairs(sent.kinds) do
    -- Naming the usual fields gives the table its size at once.
    list[i] = setmetatable({ id = nil, bytes = nil, state = nil, outcome = nil, body = nil }, kinds_sent[kind])
  end
  for name, values in pairs(sent.columns) do
    in_use[name] = true
    for i = 1, #values do list[i][name] = values[i] or nil end
  end
  for name, indexes in pairs(sent.attached) do
    in_use[name] = true
    for i = 1, #indexes do list[i][name] = ARGV[indexes[i]] end
  end
  return list
end

local function decode(bytes)
  local ok, fields = pcall(cjson.decode, bytes)
  if ok then return fields end
  -- cjson rejects a lone surrogate, which JavaScript writes. Only our own fields are read here.
  local function mend(escaped, digits) return escaped == 'u' and string.find(digits, '^[dD][89a-fA-F]') and '\\u00' end
  ok, fields = pcall(cjson.decode, (string.gsub(bytes, '\\(.)(%x?%x?)', mend)))
  return ok and fields
end

local function text(value) return type(value) == 'string' and value ~= '' and #value <= 255 and value or nil end

-- Describes a job that Rust has not seen, as when an operator deletes it. Any program may have written it.
function jobs.from_bytes(bytes, queue)
  local fields = string.find(bytes, '"reverk"', 1, true) and decode(bytes)
  local extras = type(fields) == 'table' and fields.reverk
  if type(extras) ~= 'table' then return setmetatable({ bytes = bytes, queue = queue }, jobs.kind('{}')) end
  local unique = type(extras.unique) == 'table' and text(extras.unique.digest) and extras.unique or nil
  local callback_of = text(extras.callback) and type(extras.after) == 'table' and text(extras.after[1]) or nil
  local job = jobs.new({
    queue = queue or text(fields.queue) or 'default', class = text(fields.class), track = extras.track == true or nil,
    keep_ms = tonumber(extras.keep_ms), batch = text(extras.batch), halts = extras.halt_sequence == true or nil,
    callback_of = callback_of, callback = callback_of and extras.callback, checkpoint = text(extras.checkpoint),
    unique = unique and { digest = unique.digest, ttl_ms = tonumber(unique.ttl_ms) or 1 },
  }, { bytes = bytes, sequence = text(extras.sequence), group = text(extras.group), may_have_record = true })
  if job.track or job.batch or job.sequence or job.unique then
    job.id = type(fields.jid) == 'number' and whole(fields.jid) or text(fields.jid)
  end
  return job
end

-- The jobs for which `key_of` gives a key, as lists by that key; and the keys, in their order.
function jobs.sort_by(list, key_of)
  local lists, keys = {}, {}
  for i = 1, #list do
    local name = key_of(list[i])
    if name then
      local sorted = lists[name]
      if sorted then sorted[#sorted + 1] = list[i] else lists[name], keys[#keys + 1] = { list[i] }, name end
    end
  end
  return lists, keys
end

-- One field of each job.
function jobs.each(list, field)
  local values = {}
  for i = 1, #list do values[i] = list[i][field] end
  return values
end

return jobs

-- Describes a job that Rust has not seen, as when an operator deletes it. Any program may have written it.

local jobs = require('lifecycle/jobs')

local parse = {}

local function decode(bytes)
  local ok, fields = pcall(cjson.decode, bytes)
  if ok then return fields end
  -- cjson rejects a lone surrogate, which JavaScript writes. Only our own fields are read here.
  local function mend(escaped, digits) return escaped == 'u' and string.find(digits, '^[dD][89a-fA-F]') and '\\u00' end
  ok, fields = pcall(cjson.decode, (string.gsub(bytes, '\\(.)(%x?%x?)', mend)))
  return ok and fields
end

local function text(value) return type(value) == 'string' and value ~= '' and #value <= 255 and value or nil end

-- As `job/tags.rs` reads them.
local function tags_among(values)
  local tags = {}
  for i = 1, type(values) == 'table' and math.min(#values, 16) or 0 do tags[#tags + 1] = text(values[i]) end
  return tags[1] and tags
end

function parse.job(bytes, queue)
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
  }, {
    bytes = bytes, sequence = text(extras.sequence), group = text(extras.group), may_have_record = true,
    tags = extras.track == true and tags_among(fields.tags) or nil,
  })
  if job.track or job.batch or job.sequence or job.unique then
    job.id = type(fields.jid) == 'number' and whole(fields.jid) or text(fields.jid)
  end
  return job
end

return parse

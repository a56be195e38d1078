-- One step of a scan for all that waits for a job.
--
-- Request: cursor, keys (how many to look at).
-- Reply: cursor; records (see `admin/links.lua`), of all that has not ended for good; locks, each
--   { digest, the holder's id }; and hidden, the queues that have grouped or blocked jobs and are not listed.

local links_of = require('admin/links').links_of
local locks = require('features/unique/locks')
local records = require('lifecycle/records')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

require('migration/gate').pass_if_used()
local stem = key('reverk', '')
local pattern = string.gsub(stem, '[%*%?%[%]\\]', '\\%0') .. '*'
local page = call('SCAN', request.cursor, 'MATCH', pattern, 'COUNT', request.keys)
local ids, reply = {}, { cursor = page[1], records = {}, locks = {}, hidden = {} }
for _, found in ipairs(page[2]) do
  local kind, name = string.match(found, '^([^:]*):(.*)$', #stem + 1)
  if kind == 'status' then
    ids[#ids + 1] = name
  elseif kind == 'unique' then
    local value = redis.pcall('GET', found)
    if type(value) == 'string' then table.insert(reply.locks, { name, (locks.parse(value)) }) end
  elseif (kind == 'groups' or kind == 'blocked') and call('SISMEMBER', key('queues'), name) == 0 then
    table.insert(reply.hidden, name)
  end
end

records.load(ids)
for _, id in ipairs(ids) do
  local job = records.get(id)
  if job and (not IS_ENDED[job.state] or job.notes.may_return or job.notes.cancel) then
    table.insert(reply.records, named(links_of(job)))
  end
end
return named(reply)

-- What an export needs of a record, beside what `admin/records.lua` gives.
--
-- Request: ids.
-- Reply: for each: terms, phase?, after (what it still has a link to), and unmet (those of them that hold it back).

local links = require('features/dependency/links')
local records = require('lifecycle/records')

local rows = {}
records.load(request.ids)
for i, id in ipairs(request.ids) do
  local job, after, unmet = records.get(id) or { terms = '{}', notes = {} }, {}, {}
  local found = job.notes.after and call('ZRANGE', links.awaits_key(id), 0, -1, 'WITHSCORES') or {}
  for at = 1, #found, 2 do
    after[#after + 1] = found[at]
    unmet[#unmet + 1] = tonumber(found[at + 1]) ~= links.MET and found[at] or nil
  end
  rows[i] = named({ terms = job.terms, phase = job.notes.phase, after = after, unmet = unmet })
  if #after > 100 then break end
end
return rows

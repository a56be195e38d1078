-- Deletes one chunk of a group's jobs, or of all groups' jobs, from the front.
--
-- Request: queue, group? (absent for all), jobs and bytes (the most to delete).
-- Reply: how many were deleted.

local delete = require('lifecycle/delete')
local groups_of = require('features/group/groups').groups_of
local from_right = require('shared/lists').from_right
local gather = require('shared/lists').gather

require('migration/gate').pass()
allow_over_maxmemory()
local groups, deleted, bytes_left = groups_of(request.queue), 0, request.bytes
groups.check()
for _, name in ipairs(request.group and { request.group } or call('ZRANGE', groups.index, 0, 299)) do
  local list = groups.lists .. name
  local jobs, bytes = gather(from_right(list, 0), request.jobs - deleted, bytes_left, true)
  if #jobs > 0 then
    local prepared = delete.prepare(jobs, request.queue)
    call('LTRIM', list, 0, -#jobs - 1)
    groups.note_removed({ { name = name, length = call('LLEN', list) } }, #jobs)
    delete.apply(prepared)
  end
  deleted, bytes_left = deleted + #jobs, bytes_left - bytes
end
return deleted

-- Deletes jobs that lie near each other in a queue. An LREM for each would walk the list each
-- time, so they are overwritten, and one LREM takes them all.
--
-- Request: queue, mark (of the job furthest back), jobs and bytes (the most to look at).
-- ARGV after the request: the jobs.
-- Reply: size; deleted (indexes among the jobs); further?, the offset at which to look for the rest.

local delete = require('lifecycle/delete')
local look_around = require('admin/marks').look_around
local note_taken_out = require('admin/places').note_taken_out
local place = require('admin/places').place
local place_size = require('admin/places').place_size

allow_over_maxmemory()
local wanted = {}
for i = 2, #ARGV do
  wanted[ARGV[i]] = wanted[ARGV[i]] or {}
  table.insert(wanted[ARGV[i]], i - 2)
end

local offsets, deleted, members = {}, {}, {}
local status, further = look_around(request.mark, function(job, offset)
  local index = wanted[job] and table.remove(wanted[job])
  if not index then return false end
  table.insert(offsets, offset)
  table.insert(deleted, index)
  table.insert(members, job)
  return #offsets == #ARGV - 1
end)

local size = place_size()
if #offsets > 0 then
  local list = delete.prepare(members, request.queue)
  local tombstone, is_near_front = '\0deleted\0' .. now(), offsets[1] * 2 < size
  for _, offset in ipairs(offsets) do
    call('LSET', place, whole((is_near_front and 0 or size) - 1 - offset), tombstone)
  end
  call('LREM', place, is_near_front and -#offsets or #offsets, tombstone)
  note_taken_out(#offsets)
  delete.apply(list)
end
return named({ size = size, deleted = deleted, further = status == 'further' and further or nil })

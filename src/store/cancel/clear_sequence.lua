-- Deletes one chunk of a sequence's blocked jobs, from the back.
--
-- Request: name, most, bytes.
-- Reply: how many were deleted.

require('ending/hooks')
local read_entry_job = require('sequence/entries').read_entry_job
local sequence_key = require('sequence/entries').sequence_key
local note_sequence_changed = require('sequence/hooks').note_sequence_changed
local deleted_job = require('shared/effects').deleted_job
local end_jobs = require('shared/effects').end_jobs
local gather = require('shared/lists').gather

allow_over_maxmemory()
local list = sequence_key(request.name)
local function from_back(skip) return { call('LINDEX', list, whole(-skip - 1)) } end
local jobs = gather(from_back, math.min(request.most, call('LLEN', list) - 1), request.bytes)
if #jobs == 0 then return 0 end
for i, entry in ipairs(jobs) do
  local job = read_entry_job(entry)
  jobs[i] = deleted_job(job.bytes, job.queue)
end
end_jobs(jobs, function()
  call('LTRIM', list, '0', whole(-#jobs - 1))
  note_sequence_changed(request.name)
end)
return #jobs

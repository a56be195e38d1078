-- Reads a stretch of a sequence's jobs.
--
-- Request: name, offset, most, bytes.
-- Reply: total, jobs.

local read_entry_job = require('sequence/entries').read_entry_job
local sequence_key = require('sequence/entries').sequence_key
local gather = require('shared/lists').gather

local list = sequence_key(request.name)
local function read(skip) return { call('LINDEX', list, whole(request.offset + skip)) or nil } end
local jobs = gather(read, request.most, request.bytes)
for i, entry in ipairs(jobs) do jobs[i] = read_entry_job(entry).bytes end
return named({ total = call('LLEN', list), jobs = jobs })

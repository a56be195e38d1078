-- Gives a tracked job a message, and wakes the job if it waits for that.
--
-- Request: letter (id, name, key?), limits (messages, bytes). ARGV[2]: the message's JSON.
-- Reply: status: stored, repeated, unknown, ended or full.

local inbox = require('features/step/inbox')
local records = require('lifecycle/records')
local work = require('lifecycle/work')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

local letter = request.letter
local job = records.get(letter.id)
if not (job and job.track and job.queue) then return named({ status = 'unknown' }) end
if inbox.has_had(letter) then return named({ status = 'repeated' }) end
if IS_ENDED[job.state] then return named({ status = 'ended' }) end
work.check()
if not inbox.add(letter, ARGV[2], request.limits) then return named({ status = 'full' }) end
if not job.notes.steps then records.note(job, 'steps', true) end
if job.notes.awaiting then work.add('review', job.id) end
return named({ status = 'stored' })

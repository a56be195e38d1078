-- Moves a message from a job's inbox into a step, or records that the wait has timed out or goes on.
--
-- Request: node, epoch, run (as for `record.lua`), names, timeout_at. ARGV[2]: the step's pending entry.
-- Reply: as for one run of `record.lua`. The entry that stands may be new.

local entries = require('features/step/entries')
local inbox = require('features/step/inbox')
local is_in_epoch = require('shared/epoch').is_in_epoch

allow_over_maxmemory()
if not is_in_epoch(request.node, request.epoch) then return false end
local run, entry, time = request.run, ARGV[2], now()
local is_open, stored = entries.read(run)
if not is_open then return { 'lost', '' } end
if stored and not entries.is_pending(stored) then return { 'stands', stored } end

local message = inbox.oldest(run.id, request.names)
local times = string.match(entry, '^pending( %d+ %d+ )') .. whole(time * 1e6) .. ' '
if message then
  entry = 'done' .. times .. message.name .. '\n' .. message.json
elseif request.timeout_at <= time then
  entry = 'timed_out' .. times .. '\n'
end
local standing = entries.write(run, stored, entry)
if message then inbox.remove(run.id, message) end
return { 'stands', standing or entry }

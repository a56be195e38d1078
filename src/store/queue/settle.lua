-- Carries out every ending that is more than a plain success.
--
-- Request: node, epoch, last_step, step, day, a belief (see `session.lua`), dead (its limits), and
--   moves, newest job first. Each has position, outcome, id, extras? or sequence?, payload? (an index into ARGV,
--   for the job as it is stored next), wait_ms?, whole_seconds?, crashes? (the record to leave),
--   group? (to whose front an enqueued job goes), holds_group? (for wait_ms).
--   If a feature keeps them, also error?, result? and progress?, as indexes into ARGV.
--   A success that concerns only the job's batch has batch in place of extras.
-- Reply: nil if the epoch has ended or the list has diverged; else refused (positions), has_work
--   (whether it has left any on the work list), complaint, notice?.

local report = require('queue/session').report
local bury = require('ending/dead').bury
local trim_dead = require('ending/dead').trim_dead
local add_to_group = require('group/groups').add_to_group
local hold_group = require('group/slots').hold_group
local record_slots = require('group/slots').record_slots
local leave_crashes = require('poison/crashes').leave_crashes
local count = require('queue/session').count
local is_session_current = require('queue/session').is_session_current
local record_step = require('queue/session').record_step
local remove_positions = require('queue/session').remove_positions
local trusted_length = require('queue/session').trusted_length
local advance_quickly = require('sequence/quick').advance_quickly
local end_job = require('shared/effects').end_job
local overrule = require('shared/effects').overrule
local put_off_job = require('shared/effects').put_off_job
local record_held = require('shared/lists').record_held
local add_due = require('shared/sets').add_due
local work = require('shared/work').work

allow_over_maxmemory()
if not is_session_current() then return false end
local queue, time = request.queue, now()
local length = trusted_length(request)
if not length then return false end
local list = in_progress_key(queue, request.node)
call('HGET', key('reverk:held', queue), request.node) -- Its type is checked before any change.
record_step()

local SETS = { retry = 'retry', scheduled = 'schedule' }
local IS_FAILURE = { retry = true, dead = true, discarded = true }

-- The destination comes first: if it refuses, the job is still in the list.
local function write_destination(move)
  local payload = move.payload and ARGV[move.payload]
  if move.outcome == 'enqueued' then
    move.stored = payload or call('LINDEX', list, -move.position)
    if move.holds_group then hold_group(queue, move.group, move.wait_ms) end
    if move.group then
      add_to_group(queue, move.group, move.stored, true)
    else
      call('RPUSH', key('queue', queue), move.stored)
    end
  elseif move.outcome == 'dead' then
    bury(time, move.whole_seconds, payload)
  elseif SETS[move.outcome] then
    move.stored = add_due(key(SETS[move.outcome]), time + move.wait_ms / 1000, move.whole_seconds, payload)
  end
  move.is_written = true
end

local function settle(move)
  if move.extras or move.sequence then require('ending/hooks') end
  move.queue, move.extras = queue, move.extras or { sequence = move.sequence }
  move.error, move.result, move.progress = ARGV[move.error], ARGV[move.result], ARGV[move.progress]
  overrule(move)
  if move.crashes and move.outcome == 'cancelled' then move.crashes.count = 0 end
  local go = (move.outcome == 'enqueued' or SETS[move.outcome]) and put_off_job or end_job
  go(move, function() write_destination(move) end)
  if move.crashes then leave_crashes(queue, call('LINDEX', list, -move.position), move.stored, move.crashes) end
end

-- A member's plain success skips the other features' hooks, which would cost more than all the rest.
local extras_of_members = {}
local function settle_member(move)
  local batches = require('ending/hooks').batches
  move.extras, move.result = extras_of_members[move.batch], ARGV[move.result]
  if not move.extras then
    move.extras = { batch = move.batch }
    batches.check_ending(move)
    extras_of_members[move.batch] = move.extras
  end
  move.is_written = true
  batches.member_ended(move)
end

advance_quickly(request.moves)
local moved, refused, succeeded, failed, has_buried = {}, {}, 0, 0, false
for _, move in ipairs(request.moves) do
  if not move.is_written then
    local ok, problem = pcall(move.batch and settle_member or settle, move)
    if not ok then report.complaint = problem end
  end
  if move.is_written then
    moved[#moved + 1] = move.position
    if move.outcome == 'succeeded' then succeeded = succeeded + 1 end
    if IS_FAILURE[move.outcome] then failed = failed + 1 end
    has_buried = has_buried or move.outcome == 'dead'
  else
    refused[#refused + 1] = move.position
  end
end

remove_positions(list, moved)
record_held(queue, request.node, length - #moved)
if request.slots then
  local ok, problem = pcall(record_slots, queue, request.node, request.slots)
  if not ok then report.complaint = problem end
end
count('stat:processed', queue, succeeded + failed)
count('stat:failed', queue, failed)
local notice
if has_buried then
  local ok, said = pcall(trim_dead, time, request.dead)
  if ok then notice = said else report.complaint = said end
end
local has_work = work.finish()
return named({ refused = refused, has_work = has_work and 1 or 0, complaint = work.complaint or report.complaint, notice = notice })

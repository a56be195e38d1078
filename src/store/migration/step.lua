-- One bounded step of the migration from release c80ce06. `reverk:migration` says how far it has got,
-- so any process can take the next step.
--
-- Reply: whether it is over.

local gate = require('migration/gate')

allow_over_maxmemory()
if gate.is_migrated() then return 1 end
gate.open()
-- To convert a job costs more than to move it.
require('lifecycle/work').spend(350, 512 * 1024)
-- A step that fails halfway must write no record, so each stage says when to write them.
before_reply = nil

-- Each takes its cursor, which is nil at first, and returns the next, or nothing once it is done.
local STAGES = {
  require('migration/fences').close_work_list,
  require('migration/fences').close_sequence_index,
  require('migration/fences').clear_ended_batches,
  require('migration/sequences').convert,
  require('migration/keys').convert,
  require('migration/dead').convert,
  require('migration/batches').convert,
  require('migration/fences').clear_firsts,
}

local progress = key('reverk:migration')
local stage, cursor = unpack(call('HMGET', progress, 'stage', 'cursor'))
stage, cursor = tonumber(stage) or 1, cursor ~= '' and cursor or nil
repeat
  cursor = STAGES[stage](cursor)
  require('migration/converted').write()
  stage = cursor and stage or stage + 1
until cursor or not STAGES[stage]

if STAGES[stage] then
  call('HSET', progress, 'stage', stage, 'cursor', cursor)
  return 0
end
call('SET', key('reverk:format'), gate.FORMAT)
call('DEL', progress)
return 1

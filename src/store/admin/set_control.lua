-- Pauses or limits a queue for the fleet, or lifts that.
--
-- Request: queue, control (paused, limit, rate, group-limit or group-rate), value? (absent to lift
--   it), unused_seconds. With group, the control is one of that group's own settings.

local control_keys = require('admin/unused').control_keys
local lapse_unused = require('admin/unused').lapse_unused
local queue_exists = require('admin/unused').queue_exists
local unused = require('admin/unused').unused
local groups_of = require('features/group/groups').groups_of
local set_for_group = require('features/group/settings').set_for_group

allow_over_maxmemory()
lapse_unused()
local queue = request.queue
local control = key('reverk:' .. request.control, queue)
if request.group then
  set_for_group(queue, request.group, request.control, request.value)
elseif request.value then
  call('SET', control, request.value)
else
  call('DEL', control)
end
-- The next fetch looks again at the groups that wait.
if call('EXISTS', key('reverk:groups', queue)) == 1 then groups_of(queue).wake_node() end

if not request.value then
  if call('EXISTS', control_keys(queue)) == 0 then call('ZREM', unused, queue) end
  return
end

if queue_exists(queue) then
  call('SADD', key('queues'), queue)
  call('ZREM', unused, queue)
else
  call('ZADD', unused, whole(now()), queue)
end

local add_to_group = require('group/groups').add_to_group
local check_group = require('group/groups').check_group
local groups_of = require('group/groups').groups_of
local remove_if_short = require('shared/lists').remove_if_short
local on_place = require('shared/placing').on_place

local function group_name_of(job)
  local name = job.extras.group
  return type(name) == 'string' and name ~= '' and #name <= 255 and name
end

on_place({
  check = function(job)
    if group_name_of(job) then check_group(job.queue, job.extras.group) end
  end,
  push = function(job)
    if not group_name_of(job) then return false end
    add_to_group(job.queue, job.extras.group, job.bytes)
    return true
  end,
  withdraw = function(job, state)
    local name = state == 'enqueued' and group_name_of(job)
    if not name then return false end
    check_group(job.queue, name)
    local groups = groups_of(job.queue)
    if not remove_if_short(groups.lists .. name, job.bytes) then return false end
    groups.note_removed({ { name = name, length = call('LLEN', groups.lists .. name) } }, 1)
    return true
  end,
})

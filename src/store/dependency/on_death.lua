local admission = require('shared/admission').admission
local on_end = require('shared/effects').on_end
local check_placing = require('shared/placing').check_placing
local place_job = require('shared/placing').place_job

-- A job carries, in `on_death`, another to enqueue in the step in which it fails for good.
do
  local function follower_of(job)
    local carried = job.extras.on_death
    if not carried or (job.outcome ~= 'dead' and job.outcome ~= 'discarded') then return nil end
    local extras = carried.extras or {}
    -- Nothing may refuse it now, and these would have to be checked.
    extras.batch, extras.after = nil, nil
    return {
      id = carried.id, class = carried.class, queue = carried.queue, bytes = carried.job,
      extras = extras, is_new = true, has_chosen_id = true,
    }
  end

  on_end({
    check = function(job)
      local follower = follower_of(job)
      if follower then check_placing(follower) end
    end,
    apply = function(job)
      local follower = follower_of(job)
      if not follower then return end
      for _, hook in ipairs(admission) do
        local holder = hook.known and hook.known(follower)
        if type(holder) == 'string' then return end
      end
      for _, hook in ipairs(admission) do
        if hook.record then hook.record(follower) end
      end
      place_job(follower)
    end,
  })
end

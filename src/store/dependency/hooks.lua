local links = require('dependency/links').links
local on_enqueue = require('shared/admission').on_enqueue
local on_end = require('shared/effects').on_end
local on_place = require('shared/placing').on_place
local work = require('shared/work').work
local status_of = require('status/records').status_of

-- What dependencies do as a job is enqueued, placed and ended.
do
  local function node_of(job)
    local extras = job.extras
    local mode = extras.callback or extras.even_if_failed and 'any'
    return { id = job.id, after = extras.after, batch = extras.batch, mode = mode }
  end

  on_enqueue({
    check = function(job)
      if not job.extras.track then return end
      if job.extras.after then
        -- To repeat an enqueue is safe even if what the job came after has gone since.
        if job.has_chosen_id and status_of(job.id) then return end
        work.check()
      end
      return links.refusal(node_of(job))
    end,
    record = function(job)
      if job.extras.track and (job.extras.after or job.extras.batch) then links.record(node_of(job)) end
    end,
  })

  on_place({
    hold = function(job) return job.extras.after and links.is_waiting(job.id) and links.hold(job) end,
    placed = function(job)
      if job.was_dead and job.extras.track then links.revive(job.id) end
    end,
  })

  -- Most tracked jobs have no links, so one command asks about many.
  local ended = {}
  local function find_linked()
    if #ended == 0 then return end
    local ids, keys = ended, {}
    ended = {}
    for i, id in ipairs(ids) do keys[i] = links.key(id) end
    if call('EXISTS', unpack(keys)) == 0 then return end
    for i, id in ipairs(ids) do
      if redis.call('TYPE', keys[i]).ok == 'hash' then
        call('HDEL', keys[i], 'job')
        links.ended(id)
      end
    end
  end
  table.insert(work.flushes, find_linked)

  on_end({
    check = function(job)
      if job.extras.track then work.check() end
    end,
    apply = function(job)
      -- What leaves `dead` has ended before, and its id may since have passed to another job.
      if not job.extras.track or job.was_dead then return end
      ended[#ended + 1] = job.id
      work.begin()
      if #ended == 100 then find_linked() end
    end,
  })
end

-- Looks again at blocked and kept jobs, whose conditions may have changed. To review a job needlessly
-- is harmless, so a feature need only know that something has changed, and not what should follow.

local finish = require('lifecycle/finish')
local hooks = require('lifecycle/hooks')
local place = require('lifecycle/place')
local records = require('lifecycle/records')
local release = require('lifecycle/release')
local work = require('lifecycle/work')

local review = {}

local function waiting_among(list)
  local waiting, seen = {}, {}
  for i = 1, #list do
    local job = list[i]
    if not seen[job] and (job.state == 'blocked' or records.is_kept(job)) then
      waiting[#waiting + 1], seen[job] = job, true
      if job.notes.due then job.due = tonumber(job.notes.due) end
    end
  end
  return waiting
end

function review.review(list)
  local passed, failed, problem = hooks.sift(waiting_among(list), place.check)
  for _, job in ipairs(failed) do work.retry('review', job.id, problem) end

  local verdicts, reasons = release.judge(passed)
  local free, stopped, forgotten, revived = {}, {}, {}, {}
  for i = 1, #passed do
    local job = passed[i]
    local verdict, is_blocked = verdicts[job], job.state == 'blocked'
    if is_blocked and (verdict == 'keep' or verdict == 'drop') then
      job.outcome, job.error, job.may_return = 'cancelled', reasons[job], verdict == 'keep'
      stopped[#stopped + 1] = job
    elseif verdict == 'drop' then
      forgotten[#forgotten + 1] = job
    elseif not verdict or verdict == 'wait' and not is_blocked then
      job.bytes = records.body(job)
      table.insert(is_blocked and free or revived, job)
    end
  end
  finish.finish(stopped)
  finish.forget(forgotten)
  release.advance(#free == #passed and passed or free, verdicts)
  release.revive(revived)
end

return review

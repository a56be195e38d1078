-- Reads records from the first on, until their jobs have used up the bytes.
--
-- Request: ids, bytes, with_jobs.
-- Reply: for each id read, nil or the fields of `links.lua`, with status, and if the job was asked for
--   and is not deep in a long list: job; and if it is waiting: offset, size and group (a serial).

local blocked_index = require('lifecycle/blocked_index')
local hooks = require('lifecycle/hooks')
local links = require('admin/links')
local records = require('lifecycle/records')
local search = require('lifecycle/search')
local status_of = require('features/status/fields').status_of

local function find_in_set(set, score, row)
  row.size = call('ZCARD', set)
  if row.state == 'dead' then
    row.offset = call('ZCOUNT', set, '(' .. score, '+inf')
  else
    row.offset = call('ZCOUNT', set, '-inf', '(' .. score)
  end
end

-- A grouped job may not have reached its group yet.
local function find_in_queue(job, row)
  local plain = key('queue', job.queue)
  for _, list in ipairs({ hooks.ask('list', job) or plain, plain }) do
    local bytes, number = search.find(list, job.id)
    if bytes then
      row.job, row.offset, row.size = bytes, number - 1, call('LLEN', list)
      row.group = list ~= plain and call('ZSCORE', key('reverk:groups', job.queue), job.group)
      return
    end
  end
end

local function find(job, row, state)
  if state == 'running' then
    row.job = search.find(in_progress_key(job.queue, job.node), job.id)
  elseif state == 'enqueued' then
    find_in_queue(job, row)
  elseif state ~= 'succeeded' then
    row.job = records.body(job)
    if state == 'blocked' then row.score = call('ZSCORE', blocked_index.key(job.queue), job.id) end
    local set = state == 'blocked' and blocked_index.key(job.queue) or row.score and key(links.SETS[state])
    if row.score then find_in_set(set, row.score, row) end
  end
end

require('migration/gate').pass_if_used()
local rows, bytes_left = {}, request.bytes
records.load(request.ids)
for i, id in ipairs(request.ids) do
  local job = records.get(id)
  rows[i] = false
  if job then
    local row, status = links.links_of(job), status_of(job)
    row.status = named(status)
    if request.with_jobs and job.queue then
      find(job, row, status.state)
      row.job = row.job or hooks.ask('copy', job)
    end
    local size = #(row.job or '') + #(status.result or '') + #(status.attempts or '')
    rows[i], bytes_left = named(row), bytes_left - size - 100 * #row.waits_to_end
  end
  if bytes_left <= 0 then break end
end
return rows

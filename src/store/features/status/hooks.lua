-- Wakes the clients that wait for a job's end. The note `waiters` has their mailboxes.

local records = require('lifecycle/records')

local status = {}
local MAILBOX_MS = '10000'

function status.finish(list)
  for _, job in ipairs(list) do
    for mailbox in string.gmatch(job.notes.waiters, '%S+') do
      -- A waiter that hears nothing looks for itself a moment later.
      if tonumber(redis.pcall('LPUSH', key('reverk:mailbox', mailbox), job.id)) then
        call('PEXPIRE', key('reverk:mailbox', mailbox), MAILBOX_MS)
      end
    end
    records.note(job, 'waiters', nil)
  end
end

return status

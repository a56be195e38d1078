-- Request: queues.
-- Reply: those in which some group has settings of its own.

local found = {}
for _, queue in ipairs(request.queues) do
  found[#found + 1] = call('EXISTS', key('reverk:group-configured', queue)) == 1 and queue or nil
end
return found

-- Counts a node's death against the classes of the jobs that it held. The reaping step does this
-- itself, because the reaper may be the next node that those jobs kill.

-- Decoding a large job would hold Redis for long, and most jobs begin with their class.
local function class_of(job)
  local class = not string.find(job, '"wrapped"', 1, true) and string.match(job, '^{"class":"([^"\\]*)"')
  if class then return class end
  local fields = cjson.decode(job)
  return fields.wrapped or fields.class
end

-- `terms` has most and other, as `add` takes them, longest (bytes of a name), and counts (one crash).
local function count(node, jobs, terms)
  local classes = {}
  for _, job in ipairs(jobs) do
    local ok, class = pcall(class_of, job)
    -- Jobs go back in chunks, so the node's session remembers which classes have been counted.
    if ok and type(class) == 'string' and #class <= terms.longest
      and call('HSET', key('reverk:session', node), 'crashed:' .. class, 1) == 1 then
      classes[#classes + 1] = { class, terms.counts }
    end
  end
  require('metrics/totals').add(classes, terms)
end

return { count = count }

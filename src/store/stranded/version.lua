local status_key = require('status/records').status_key

-- Changes whenever a worker of today moves the job.
local function status_version(id)
  local fields = call('HMGET', status_key(id), 'state', 'attempt', 'placed_at', 'created_at')
  for i = 1, #fields do fields[i] = fields[i] or '' end
  return table.concat(fields, ' ')
end

return { status_version = status_version }

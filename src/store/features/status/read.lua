-- Reads the status of a tracked job.
--
-- Request: id.
-- Reply: nil, or the fields of `fields.lua`.

local records = require('lifecycle/records')
local status_of = require('features/status/fields').status_of

local job = records.get(request.id)
if not (job and job.track) then return false end
-- Reading may have converted the record from an earlier format.
records.flush()
return named(status_of(job))

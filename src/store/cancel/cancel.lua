-- Request: id, reason.
-- Reply: status, as `cancel_job` returns it, and is_batch.

require('ending/hooks')
local batches = require('batch/batches').batches
local cancel_job = require('dependency/links').links.cancel_job

allow_over_maxmemory()
return named({ status = cancel_job(request.id, request.reason), is_batch = batches.read(request.id) and 1 or 0 })

-- Describes batches.
--
-- Request: ids.
-- Reply: the fields of each that there is, with its counts.

local records = require('lifecycle/records')
local tally = require('features/batch/tally')
local IS_ENDED = require('lifecycle/jobs').IS_ENDED

require('migration/gate').pass_if_used()
local function seconds(microseconds) return string.format('%.6f', microseconds / 1e6) end

local found = {}
records.load(request.ids)
for _, id in ipairs(request.ids) do
  local batch = tally.batch(id)
  if batch then
    local notes, callbacks = batch.notes, batch.notes.callbacks or {}
    found[#found + 1] = named({
      id = id, name = batch.name, parent = batch.batch, state = batch.state, phase = notes.phase,
      cancel = notes.cancel, error = notes.error, counts = named(tally.counts(batch)),
      on_complete = callbacks.complete and callbacks.complete.id,
      on_success = callbacks.success and callbacks.success.id,
      created_at = seconds(batch.created_at), ended_at = IS_ENDED[batch.state] and seconds(batch.changed_at) or nil,
    })
  end
end
return found

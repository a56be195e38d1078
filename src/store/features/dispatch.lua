-- What a fetch asks of the features that keep a queue's jobs in lists of their own.

return {
  -- Records which of those lists a node has jobs from.
  record_slots = function(...) return require('features/group/slots').record_slots(...) end,
}

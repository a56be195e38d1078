-- A job that has any of these keys has the note `steps`. None of them expires.
--
--   reverk:steps:ID     a hash of its steps, as `job/step.rs` writes them. An empty field keeps it in
--                       being, so a run that finds no hash knows that the job has ended
--   reverk:inbox:ID     see `inbox.lua`
--   reverk:children:ID  a sorted set of its children's ids, oldest first
--
-- `reverk:imported-steps:ID` and `reverk:imported-inbox:ID` hold the first two for a job that an import has
-- yet to store, and `reverk:imported-parent:ID` the id of its parent.

return {
  steps = function(id) return key('reverk:steps', id) end,
  inbox = function(id) return key('reverk:inbox', id) end,
  imported = function(part, id) return key('reverk:imported-' .. part, id) end,
  children = function(id) return key('reverk:children', id) end,
}

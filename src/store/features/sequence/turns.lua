-- `reverk:turns:KEY` lists the ids of a sequence's jobs, oldest first. It is the first one's turn, and
-- that job stays listed until it has ended. `reverk:turns` has the keys of the sequences, scored by
-- when each began or its first job last came back, or with 0 while a dead job halts it.

local turns = { INDEX = key('reverk:turns'), HALTED = '0' }

local stem = key('reverk:turns', '')
function turns.key(name) return stem .. name end

return turns

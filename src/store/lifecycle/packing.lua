-- The bytes of a record: see `records.lua`. They are packed in parts, since most parts are the same
-- for many jobs, and `struct.pack` is slow.

local packing = {
  -- A larger body has a key of its own, so that reading many records is always cheap.
  INLINE_BYTES = 4096,
}

-- The state, created_at, changed_at, attempt, took_ms and node; the sequence and the group; the terms
-- and the notes; and the size of the body, which follows.
local HEAD, LINKS, TERMS, SIZE = '<BddI2I4Bc0', '<Bc0Bc0', '<I3c0I3c0', '<I4'
local WHOLE = HEAD .. LINKS .. TERMS .. SIZE
local STATES = { 'blocked', 'scheduled', 'enqueued', 'running', 'retry', 'succeeded', 'discarded', 'dead', 'cancelled' }
local CODES = {}
for code, state in ipairs(STATES) do CODES[state] = code end

local pack, unpack_struct, byte = struct.pack, struct.unpack, string.byte

function packing.head(state, created_at, changed_at, attempt, took_ms, node)
  return pack(HEAD, CODES[state], created_at, changed_at, math.min(attempt or 0, 65535), took_ms or 0, #node, node)
end

function packing.terms(terms, notes) return pack(TERMS, #terms, terms, #notes, notes) end

-- The numbers that have been packed so far.
local lengths, sizes = {}, {}

-- `head` and `terms` are what the functions above give.
function packing.join(head, sequence, group, terms, size, body)
  local first, second = #sequence, #group
  if not (lengths[first] and lengths[second] and sizes[size]) then
    lengths[first], lengths[second], sizes[size] = string.char(first), string.char(second), pack(SIZE, size)
  end
  return head .. lengths[first] .. sequence .. lengths[second] .. group .. terms .. sizes[size] .. body
end

-- Gives nothing for bytes that are no record.
function packing.state(packed) return STATES[byte(packed)] end

-- Gives every field in the order above, with a number for the state, and then the index of the body.
function packing.unpack(packed) return unpack_struct(WHOLE, packed) end

return packing

-- A cron entry is a hash: summary, job, revision, last, and when they apply, paused, problem and
-- stored. A stored entry's next tick is its score in `cron_due`. An entry in code has a mark
-- instead: the second up to which its ticks have been served.

local delete_after = require('expiry/later').delete_after

local cron_due, cron_names = key('reverk:cron-due'), key('reverk:cron-names')
local function entry_key(name) return key('reverk:cron-entry', name) end
local function mark_key(name) return key('reverk:cron', name) end

-- What is kept for an entry in code goes this long after any node last carried it.
local CODE_ENTRY_TTL_MS = 400 * 86400 * 1000

local function read_entry(name)
  local fields = call('HMGET', entry_key(name),
    'summary', 'revision', 'stored', 'paused', 'problem', 'last', 'mark')
  local entry = {
    name = name, summary = fields[1] or nil, revision = fields[2] or nil,
    is_stored = fields[3] and true, is_paused = fields[4] and true,
    problem = fields[5] or nil, last = tonumber(fields[6]),
  }
  if entry.is_stored then
    entry.due = tonumber(call('ZSCORE', cron_due, name))
  else
    -- A tick moves only the mark. The hash notes every other move, so the two can be told apart.
    entry.mark = tonumber(call('GET', mark_key(name)))
    if entry.revision and entry.mark and entry.mark ~= tonumber(fields[7]) then entry.last = entry.mark end
  end
  return entry
end

local function set_mark(name, second)
  call('SET', mark_key(name), second)
  delete_after(mark_key(name), CODE_ENTRY_TTL_MS)
  delete_after(entry_key(name), CODE_ENTRY_TTL_MS)
end

-- Moves the mark of an entry in code without a tick.
local function skip_to(entry, second)
  local mark = whole(math.max(entry.mark or 0, second))
  if entry.last then call('HSET', entry_key(entry.name), 'last', whole(entry.last)) end
  call('HSET', entry_key(entry.name), 'mark', mark)
  set_mark(entry.name, mark)
end

-- `tick` is { name, due }, and for a stored entry also { revision, next }.
local function is_unserved(tick, entry, time)
  if time < tick.due or entry.is_paused then return false end
  if not tick.revision then return not entry.is_stored and (entry.mark or 0) < tick.due end
  return entry.revision == tick.revision and entry.due == tick.due and (entry.last or 0) < tick.due
end

local function note_served(tick, entry, time)
  local second = whole(math.floor(time))
  if tick.revision then
    call('ZADD', cron_due, whole(tick.next), tick.name)
    call('HSET', entry_key(tick.name), 'last', second)
    if entry.problem then call('HDEL', entry_key(tick.name), 'problem') end
  else
    set_mark(tick.name, second)
  end
end

return {
  read_entry = read_entry,
  cron_due = cron_due,
  cron_names = cron_names,
  entry_key = entry_key,
  skip_to = skip_to,
  mark_key = mark_key,
  is_unserved = is_unserved,
  note_served = note_served,
}

-- A sequence is a list, oldest first. Its first job has been placed, and stays listed until it has
-- ended; the others are stored nowhere else. `reverk:sequences` names those that exist, scored by
-- when each began or its first job last came back, or with 0 while another feature holds that job.
--
-- An entry is a line of JSON with all that `place_job` needs, and then the job's bytes. For a
-- job that goes straight into its queue, the line is only its id, its queue, and whether it halts.

-- Stands in for a first job that has ended, until a later step has time to place the next.
local ENDED_ENTRY = '[false,false,{}]\n'

local function sequence_key(name) return key('reverk:sequence', name) end

local function entry_header(job)
  local is_plain = not job.due
  for name in pairs(job.extras) do
    is_plain = is_plain and (name == 'sequence' or name == 'halt_sequence' or name == 'backoff' or name == 'timeout_ms')
  end
  if is_plain then return cjson.encode({ job.id, job.queue, job.extras.halt_sequence == true }) .. '\n' end
  -- As text, since cjson would round it.
  local due = job.due and string.format('%.6f', job.due) or false
  return cjson.encode({ job.id, job.queue, job.extras, due, job.whole_seconds or false }) .. '\n'
end

local function read_entry_job(entry, name)
  local line = string.find(entry, '\n', 1, true)
  local fields = cjson.decode(string.sub(entry, 1, line))
  if type(fields[3]) == 'boolean' then fields[3] = { sequence = name, halt_sequence = fields[3] } end
  return {
    id = fields[1], queue = fields[2], extras = fields[3], due = tonumber(fields[4]),
    whole_seconds = fields[5], bytes = string.sub(entry, line + 1),
  }
end

local function is_entry_of(entry, id)
  local start = '[' .. cjson.encode(id) .. ','
  return entry and string.sub(entry, 1, #start) == start
end

local function first_in_sequence(name)
  local entry = call('LINDEX', sequence_key(name), '0')
  return entry and read_entry_job(entry, name)
end

return {
  sequence_key = sequence_key,
  read_entry_job = read_entry_job,
  is_entry_of = is_entry_of,
  ENDED_ENTRY = ENDED_ENTRY,
  entry_header = entry_header,
  first_in_sequence = first_in_sequence,
}

-- One step of a search for in-progress lists that no reaper would ever find.
--
-- Request: cursor, keys (how many to look at).
-- Reply: { next cursor, lists }, each list being { QUEUE:NODE, length, splits }, and each split
--   { queue, node, a job names the queue, the node is known, the queue is known }.

local scan_lists = require('admin/scan').scan_lists

local function is_member(set, member) return call('SISMEMBER', set, member) == 1 end

-- Both a queue's name and a Verk node's id may have colons. Returns nil if the list has an owner.
local function splits_of(name)
  local splits = {}
  for colon in string.gmatch(name, '():') do
    local queue, node = string.sub(name, 1, colon - 1), string.sub(name, colon + 1)
    if is_member(key('verk_nodes'), node) and is_member(node_queues_key(node), queue) then return nil end
    if queue ~= '' and node ~= '' then splits[#splits + 1] = { queue, node } end
  end
  return splits
end

local function weigh(splits, list)
  local _, named = pcall(function() return #splits > 1 and cjson.decode(call('LINDEX', list, -1)).queue end)
  for _, split in ipairs(splits) do
    local queue, node = split[1], split[2]
    split[3] = named == queue
    split[4] = is_member(key('verk_nodes'), node) or call('EXISTS', key('verk:node', node), node_queues_key(node)) > 0
    split[5] = is_member(key('queues'), queue) or call('EXISTS', key('queue', queue), key('stat:processed', queue)) > 0
  end
  return splits
end

local cursor, names = scan_lists('inprogress', request.cursor, request.keys)
local lists = {}
for _, name in ipairs(names) do
  local list, splits = key('inprogress', name), splits_of(name)
  if splits then lists[#lists + 1] = { name, call('LLEN', list), weigh(splits, list) } end
end
return { cursor, lists }

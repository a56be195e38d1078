local links = require('dependency/links').links
local status_of = require('status/records').status_of

-- `links.refusal(node)` says why a new job or batch may not come after what it names.
--
-- What it names must exist, so links alone make no cycle. But a batch waits for its members, and a
-- new member closes a cycle if it comes after anything that waits for its batch.
do
  local MOST_VISITS = 1000
  -- What earlier jobs of this step are about to store.
  local new_nodes, new_next = {}, {}
  local waiting_on, visits = {}, 0

  local function successors(id)
    local node = new_nodes[id]
    local found = node and {} or call('ZRANGE', links.dependants_key(id), 0, MOST_VISITS)
    for _, later in ipairs(new_next[id] or {}) do found[#found + 1] = later end
    return found, node and node.batch or call('HGET', links.key(id), 'batch')
  end

  -- All that cannot end before the batch has, as a set; or nil, if that is too much to walk.
  local function walk(batch)
    local found, is_held, queue, at = {}, {}, {}, 1
    local function visit(id, cannot_start)
      visits = visits + 1
      if found[id] and (is_held[id] or not cannot_start) then return end
      found[id], is_held[id], queue[#queue + 1] = true, cannot_start, id
    end
    visit(batch)
    while queue[at] do
      if visits > MOST_VISITS then return nil end
      local id = queue[at]
      local later, parent = successors(id)
      for _, dependant in ipairs(later) do visit(dependant, true) end
      if parent and parent ~= '' then visit(parent) end
      if is_held[id] then
        for _, member in ipairs(links.batches.held_members(id, MOST_VISITS)) do visit(member, true) end
        for _, member in ipairs(new_next['\0' .. id] or {}) do visit(member, true) end
      end
      at = at + 1
    end
    return found
  end

  local function add_edge(from, id)
    new_next[from] = new_next[from] or {}
    table.insert(new_next[from], id)
  end

  function links.refusal(node)
    for _, earlier in ipairs(node.after or {}) do
      if earlier == node.id then return 'it would make a cycle: ' .. earlier .. ' comes after itself' end
      if not new_nodes[earlier] then
        if not status_of(earlier) then return 'no tracked job or batch has the id ' .. earlier end
        call('ZCARD', links.dependants_key(earlier))
      end
      if node.batch then
        waiting_on[node.batch] = waiting_on[node.batch] or walk(node.batch)
        if not waiting_on[node.batch] then
          return 'more than ' .. MOST_VISITS .. ' jobs wait for batch ' .. node.batch
            .. ', which is too many to check a member with dependencies for a cycle'
        elseif waiting_on[node.batch][earlier] then
          return 'it would make a cycle: ' .. earlier .. ' cannot end before batch ' .. node.batch
        end
      end
    end
    new_nodes[node.id] = node
    -- No id begins with this byte.
    if node.batch then add_edge('\0' .. node.batch, node.id) end
    for _, earlier in ipairs(node.after or {}) do add_edge(earlier, node.id) end
    for batch, found in pairs(waiting_on) do
      local has_grown = node.batch ~= batch and found[node.batch or '']
      for _, earlier in ipairs(node.after or {}) do has_grown = has_grown or found[earlier] end
      if has_grown then waiting_on[batch] = nil end
    end
  end
end

local check_groups = require('features/group/groups').check_groups

-- Schedulers, reapers and other programs put any job into the plain list. This moves the grouped
-- ones among its first jobs to their groups, looking no further than to the `wanted`th job that
-- has none. Returns how many jobs at the front are then known to have none.
local function sort_strays(groups, wanted)
  local function is_utf8(text)
    local tail = '[\128-\191]'
    for _, start in ipairs({
      '[\194-\223]', '\224[\160-\191]', '[\225-\236\238\239]' .. tail, '\237[\128-\159]',
      '\240[\144-\191]' .. tail, '[\241-\243]' .. tail .. tail, '\244[\128-\143]' .. tail,
    }) do
      text = string.gsub(text, start .. tail, '.')
    end
    return not string.find(text, '[\128-\255]')
  end

  -- What cjson cannot read is left for the node, which sends it to its group. One whose key is too
  -- long is left too, and goes to `dead`.
  local function group_of(job)
    if not string.find(job, '"group"', 1, true) then return nil end
    local ok, name = pcall(function() return cjson.decode(job).reverk.group end)
    if not ok or type(name) ~= 'string' or name == '' or #name > 255 then return nil end
    return (not string.find(name, '[\128-\255]') or is_utf8(name)) and name or nil
  end

  local plain, ungrouped, strays, bytes = key('queue', groups.queue), {}, {}, 0
  while #ungrouped < wanted and #strays < 256 and bytes < 256 * 1024 do
    local job = call('LINDEX', plain, -1 - #ungrouped - #strays)
    if not job then break end
    local name = group_of(job)
    if name then strays[#strays + 1] = { group = name, bytes = job } else ungrouped[#ungrouped + 1] = job end
    bytes = bytes + #job
  end
  if #strays == 0 then return #ungrouped end

  -- Those that have already had their wait go to the front: the first of all, and the reaped.
  local are_first, crashes = call('GET', groups.mark) ~= '0', key('reverk:crashes', groups.queue)
  local has_crashes = call('HLEN', crashes) > 0
  local ahead, behind = { groups = {}, jobs = {} }, { groups = {}, jobs = {} }
  for _, stray in ipairs(strays) do
    check_groups(groups.queue, { stray.group })
    local is_ahead = are_first or (has_crashes and call('HEXISTS', crashes, redis.sha1hex(stray.bytes)) == 1)
    local side = is_ahead and ahead or behind
    table.insert(side.groups, stray.group)
    table.insert(side.jobs, stray.bytes)
  end
  if are_first then call('SET', groups.mark, '0') end
  if ahead.jobs[1] then groups.push(ahead.groups, ahead.jobs, true) end
  if behind.jobs[1] then groups.push(behind.groups, behind.jobs) end
  call('LTRIM', plain, 0, -1 - #ungrouped - #strays)
  for i = #ungrouped, 1, -1 do call('RPUSH', plain, ungrouped[i]) end
  return #ungrouped
end

return { sort_strays = sort_strays }

-- One step of a scan for the lists whose keys are `name:…`. Returns the next cursor, and what
-- follows the colon in each.
local function scan_lists(name, cursor, keys)
  local stem = key(name, '')
  local pattern = string.gsub(stem, '[%*%?%[%]\\]', '\\%0') .. '*'
  local page, found = call('SCAN', cursor, 'MATCH', pattern, 'COUNT', keys, 'TYPE', 'list'), {}
  for i, list in ipairs(page[2]) do found[i] = string.sub(list, #stem + 1) end
  return page[1], found
end

return { scan_lists = scan_lists }

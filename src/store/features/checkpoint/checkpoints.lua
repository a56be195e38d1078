-- A job's checkpoint is named after the SHA-1 of its bytes, which no reaper changes. Whatever does
-- change them writes the name into the job.
--
-- Jobs with no id may have the very same bytes, so a run of one adds a random part to the name.
-- Until the job carries that name, a claim leads from the digest to it. The claims of a digest
-- form a list, oldest first, and each is the name, a space, and the node's in-progress list.

local checkpoints = {}

function checkpoints.checkpoint_key(name) return key('reverk:checkpoint', name) end
function checkpoints.claims_key(digest) return key('reverk:claims', digest) end

function checkpoints.claims_of(digest)
  local claims = {}
  for i, entry in ipairs(call('LRANGE', checkpoints.claims_key(digest), 0, -1)) do
    local name, list = string.match(entry, '^(%S*) ?(.*)$')
    claims[i] = { entry = entry, name = name, list = list }
  end
  return claims
end

local function count_jobs(list, digest)
  local count = 0
  for _, job in ipairs(call('LRANGE', key(list), 0, -1)) do
    if redis.sha1hex(job) == digest then count = count + 1 end
  end
  return count
end

-- The claims whose runs have lost their jobs. A reaper empties a whole list, so if a list has more
-- claims than jobs, the oldest are left over. `own_list` has one job that has yet to claim.
function checkpoints.orphans_among(claims, digest, own_list)
  local orphans, jobs_left = {}, {}
  for i = #claims, 1, -1 do
    local list = claims[i].list
    jobs_left[list] = (jobs_left[list] or count_jobs(list, digest) - (list == own_list and 1 or 0)) - 1
    if jobs_left[list] < 0 then table.insert(orphans, 1, claims[i]) end
  end
  return orphans
end

-- The job has been stored with its checkpoint's name, so no other job may take that over.
function checkpoints.keep(name)
  local digest = string.match(name, '^(%x+):')
  for _, claim in ipairs(digest and checkpoints.claims_of(digest) or {}) do
    if claim.name == name then call('LREM', checkpoints.claims_key(digest), 1, claim.entry) end
  end
end

-- The job has gone for good. `name` is its checkpoint's name, or else the digest of its bytes.
function checkpoints.forget(name)
  call('DEL', checkpoints.checkpoint_key(name))
  checkpoints.keep(name)
  local orphans = checkpoints.orphans_among(checkpoints.claims_of(name), name)
  for _, orphan in ipairs(orphans) do checkpoints.forget(orphan.name) end
end

return checkpoints

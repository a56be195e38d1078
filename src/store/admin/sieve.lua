-- Lets through the jobs that may be wanted. The request's sieve has digests, and a clue: a word in
-- lower case, which may be hidden by escapes or be in a unique job's newest arguments.

local digest_of = require('admin/digest').digest_of

local sieve = request.sieve

local function may_be_wanted(job)
  if not sieve then return true end
  if sieve.clue and string.find(string.lower(job), sieve.clue, 1, true) then return true end
  if sieve.clue and (string.find(job, '\\u', 1, true) or string.find(job, '"digest"', 1, true)) then
    return true
  end
  return sieve.digests and sieve.digests[digest_of(job)]
end

return { may_be_wanted = may_be_wanted, sieve = sieve }

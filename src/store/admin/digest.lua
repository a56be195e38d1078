-- The start of a job's SHA-1, which tells it from the others in its place.
local function digest_of(job) return string.sub(redis.sha1hex(job), 1, 16) end

return { digest_of = digest_of }

-- What is said of a job that has ended badly.

local reasons = {}

-- Cuts an error between characters.
function reasons.clip(text)
  if #text <= 300 then return text end
  return (string.gsub(string.sub(text, 1, 301), '[^\128-\191][\128-\191]*$', ''))
end

-- The verdict on a job that needs this one, which has ended, to have succeeded; and the reason.
function reasons.verdict_after(earlier)
  local verdict, problem = earlier.notes.may_return and 'keep' or 'drop', earlier.notes.error
  local is_cancelled = earlier.state == 'cancelled'
  -- Down a chain, the first failure is the one that matters.
  if is_cancelled and string.find(problem or '', '^it came after ') then return verdict, problem end
  local reason = 'it came after ' .. earlier.id .. ', which ' .. (is_cancelled and 'was cancelled' or 'failed')
  return verdict, problem and reason .. ': ' .. reasons.clip(problem) or reason
end

return reasons

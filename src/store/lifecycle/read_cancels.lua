-- Tells a node which jobs must not start.
--
-- Request: id? (of a job or a batch); or else most.
-- Reply: with an id, { that id } if it or a batch around it has been cancelled; else up to `most` marked ids.

require('migration/gate').pass()
if not request.id then return call('ZRANGE', key('reverk:cancelled'), 0, request.most - 1) end
return { require('lifecycle/cancelled').is_cancelled(request.id) and request.id or nil }

-- Reads nodes until the commands or the bytes are used up.
--
-- Request: nodes? (absent for all), with_reports, commands, bytes.
-- Reply: { for each node read { id, alive, its report or nil, the last request for quiet or nil,
--   queue names, jobs held in each }, the ids not read }.

local is_alive = require('fleet/liveness').is_alive

local commands_left, bytes_left = request.commands, request.bytes

local function read(node)
  local queues, held = call('SMEMBERS', node_queues_key(node)), {}
  for i, queue in ipairs(queues) do
    held[i] = tonumber(redis.pcall('LLEN', in_progress_key(queue, node))) or 0
  end
  local report = request.with_reports and call('GET', key('reverk:node', node))
  local quiet = report and call('HGET', key('reverk:session', node), 'quiet')
  commands_left, bytes_left = commands_left - 4 - #queues, bytes_left - #(report or '')
  return { node, is_alive(node) and 1 or 0, report, quiet, queues, held }
end

local rows, rest = {}, {}
for _, node in ipairs(request.nodes or call('SMEMBERS', key('verk_nodes'))) do
  if commands_left > 0 and bytes_left > 0 then rows[#rows + 1] = read(node) else rest[#rest + 1] = node end
end
return { rows, rest }

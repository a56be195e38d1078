local is_alive = require('fleet/liveness').is_alive

-- False if the node may have been reaped since it last knew, in this epoch, which jobs it held.
local function is_in_epoch(node, epoch)
  return call('HGET', key('reverk:session', node), 'epoch') == epoch and is_alive(node)
    and call('SISMEMBER', key('verk_nodes'), node) == 1
end

return { is_in_epoch = is_in_epoch }

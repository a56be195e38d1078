-- False if the node may have been reaped since it last knew, in this epoch, which jobs it held.
local function is_in_epoch(node, epoch)
  return call('HGET', key('reverk:session', node), 'epoch') == epoch and call('EXISTS', key('verk:node', node)) == 1
end

return { is_in_epoch = is_in_epoch }

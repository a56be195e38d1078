std = 'lua51'
codes = true
-- What Redis gives a script, and then what src/store/transport/prelude.lua does.
read_globals = {
  'redis', 'cjson', 'struct', 'KEYS', 'ARGV',
  'key', 'in_progress_key', 'node_queues_key', 'call', 'whole', 'named', 'now', 'require_command',
  'allow_over_maxmemory',
}
globals = { 'request', 'before_reply' }

-- These are older than this check, so only their names are checked.
for _, name in ipairs({ 'admin/page', 'queue/promote', 'queue/settle', 'subscription/check', 'subscription/withdraw' }) do
  files['src/store/' .. name .. '.lua'] = { only = { '1' } }
end
-- It defines the names that the other files take as given.
exclude_files = { 'src/store/transport/prelude.lua' }

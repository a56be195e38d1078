std = 'lua51'
codes = true
-- What Redis gives a script, and then what src/store/transport/prelude.lua does.
read_globals = {
  'redis', 'cjson', 'struct', 'KEYS', 'ARGV',
  'key', 'in_progress_key', 'node_queues_key', 'call', 'whole', 'named', 'now', 'require_command',
  'allow_over_maxmemory',
}
globals = { 'request', 'before_reply' }

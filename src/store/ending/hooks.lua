-- Registers every feature's hooks.

require('unique/on_end')
require('poison/on_end')
require('features/checkpoint/on_end')
require('status/hooks')
require('sequence/hooks')
require('dependency/refusals')
require('dependency/on_death')
require('dependency/hooks')
require('batch/members')
require('group/on_place')

return require('batch/batches')

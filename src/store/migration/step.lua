-- One bounded step of the migration.
--
-- Reply: whether it is over.

allow_over_maxmemory()
-- Release c80ce06 reads these two as sorted sets before it moves a job with features, and so refuses to.
call('SET', key('reverk:work'), 'migrated')
call('SET', key('reverk:sequences'), 'migrated')
call('SET', key('reverk:format'), '3')
return 1

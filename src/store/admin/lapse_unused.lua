-- Request: unused_seconds.

require('admin/unused').lapse_unused()

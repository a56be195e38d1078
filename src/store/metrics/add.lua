-- Adds what a node has counted to the classes' totals, once however often it is sent.
--
-- Request: sender, serial, most (classes), other (the name for the rest), and classes, each a pair
--   of its name and its counts.

local HOUR = require('metrics/keys').HOUR
local seen_key = require('metrics/keys').seen_key
local totals_key = require('metrics/keys').totals_key

local sender_key = key('reverk:metrics-sent', request.sender)
if (tonumber(call('GET', sender_key)) or 0) >= request.serial then return end
-- Nothing is rolled back, so the shared keys' types are checked before the first write.
call('HLEN', totals_key)
call('ZCARD', seen_key)
call('SET', sender_key, whole(request.serial), 'EX', HOUR)
require('metrics/totals').add(request.classes, request)

-- A script of its own for a batch of one plain lock, where each argument and
-- function of batch.lua would count. It grants only what batch.lua would, on the
-- same evidence and with the same reply. An empty one leaves the request to batch.lua.

local call, try = redis.call, redis.pcall
local key, queue, owner, ttl = ARGV[1], ARGV[2], ARGV[3], ARGV[4] -- a release has no ttl

if try('EXISTS', queue) ~= 0 then -- a waiter, or a slot that is not here
  return {}
elseif not ttl then
  return try('GET', key) == owner and try('DEL', key) == 1 and { 0, 0 } or {}
end

local bucket, seen, replid, evictions = ARGV[5], ARGV[6], ARGV[7], ARGV[8]
local record, marks = KEYS[1] or ARGV[9], KEYS[2] or ARGV[10] -- a cluster has no keys declared
local born = ARGV[11] -- only in a cluster
local time, token, mark, here = call('TIME'), string.sub(owner, 1, 16), nil, 0
local now = time[1] * 1000000 + time[2]
if born then
  local stored = call('HMGET', marks, bucket, 'home', 'since')
  mark = stored[1]
  here = stored[2] == born and (now - stored[3]) / 1000 or -1
else
  mark = call('HGET', marks, bucket)
end

if call('HGET', record, 'seen') == seen and string.find(call('INFO', 'replication'), replid, 1, true)
  and (evictions == '' or string.find(call('INFO', 'stats'), evictions, 1, true))
  and token > (mark or '') and here >= 0 and call('SET', key, owner, 'NX', 'PX', ttl) then
  call('HSET', marks, bucket, token)
  return { now, here }
end
return {}

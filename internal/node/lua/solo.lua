-- A script of its own for a batch of one plain lock, where each argument and
-- function of batch.lua would count. It grants only what batch.lua would, on the
-- same evidence and with the same reply. An empty one leaves the request to batch.lua.

local call = redis.call
local key, queue, owner, ttl = ARGV[1], ARGV[2], ARGV[3], ARGV[4] -- a release has no ttl

if call('EXISTS', queue) == 1 then
  return {}
elseif not ttl then
  return redis.pcall('GET', key) == owner and call('DEL', key) and { 0, 0 } or {}
end

local record, marks, bucket, seen, replid, evictions = KEYS[1], KEYS[2], ARGV[5], ARGV[6], ARGV[7], ARGV[8]
local time, token = call('TIME'), string.sub(owner, 1, 16)
if call('HGET', record, 'seen') == seen and string.find(call('INFO', 'replication'), replid, 1, true)
  and (evictions == '' or string.find(call('INFO', 'stats'), evictions, 1, true))
  and token > (call('HGET', marks, bucket) or '') and call('SET', key, owner, 'NX', 'PX', ttl) then
  call('HSET', marks, bucket, token)
  return { time[1] * 1000000 + time[2], 0 }
end
return {}

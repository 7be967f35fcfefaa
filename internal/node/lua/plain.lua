-- The common case: a plain lock that nobody waits for. This grants only what the
-- verbs of lock.lua would, and returns nil to leave a request to them.

local ttl, key, owner, bucket, scope = ... -- a release has no ttl

if call('EXISTS', base .. scope .. ':queue:' .. key) == 1 then
  return nil
elseif not ttl then
  return call('GET', key) == owner and call('DEL', key) and 0
end

local marks, token, mark, here = base .. scope .. ':marks', string.sub(owner, 1, 16), nil, 0
if clustered then
  local stored = call('HMGET', marks, bucket, 'home', 'since')
  mark = stored[1]
  here = stored[2] == born and (now - stored[3]) / 1000 or -1
else
  mark = call('HGET', marks, bucket)
end
if token > (mark or '') and here >= 0 and call('SET', key, owner, 'NX', 'PX', ttl) then
  call('HSET', marks, bucket, token)
  return here
end

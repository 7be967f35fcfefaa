-- The common case: a plain lock that nobody waits for. These functions grant only
-- what the verbs of lock.lua would, and return nil to leave a request to them.

local function acquire_plain(key, owner, scope, bucket, ttl)
  local marks, token, mark, here = base .. scope .. ':marks', string.sub(owner, 1, 16), nil, 0
  if clustered then
    local stored = call('HMGET', marks, bucket, 'home', 'since')
    mark = stored[1]
    here = stored[2] == born and (now - stored[3]) / 1000 or -1
  else
    mark = call('HGET', marks, bucket)
  end
  if token > (mark or '') and here >= 0 and call('EXISTS', base .. scope .. ':queue:' .. key) == 0
    and call('SET', key, owner, 'NX', 'PX', ttl) then
    call('HSET', marks, bucket, token)
    return here
  end
end

local function release_plain(key, owner, scope)
  if call('GET', key) == owner and call('EXISTS', base .. scope .. ':queue:' .. key) == 0 then
    call('DEL', key)
    return 0
  end
end

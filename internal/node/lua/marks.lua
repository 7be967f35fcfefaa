-- A mark is the highest token granted to any name of one bucket. In a cluster
-- a slot's marks travel with it, so they also say which server it was last on.
--
-- Tokens have 16 digits, so they compare as text.

-- Returns the milliseconds for which the slot has been on this server.
local function settled(marks, home, since)
  if not born then
    return 0
  end
  if home == born and tonumber(since) <= now then
    return (now - since) / 1000
  end
  call('HSET', marks, 'home', born, 'since', digits(now))
  return 0
end

-- Returns a bucket's mark ('' if it has none) and, in a cluster, how long the slot has been here.
local function read_mark(marks, bucket)
  if not clustered then
    return call('HGET', marks, bucket) or '', 0
  end
  local stored = call('HMGET', marks, bucket, 'home', 'since')
  return stored[1] or '', settled(marks, stored[2], stored[3])
end

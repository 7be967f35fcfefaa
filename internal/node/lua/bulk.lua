-- plain.lua for many locks at a time, in a few commands. Only a server outside a
-- cluster takes keys of several slots in one.

local first, last, ttl = ... -- a release has no ttl

local function anyone_waits(stride)
  local queues, start = {}, base .. ':queue:'
  for at = first, last, stride do
    queues[#queues + 1] = start .. ARGV[at]
  end
  return call('EXISTS', unpack(queues)) > 0
end

-- ARGV has key, owner and bucket for each lock. Returns the set of those granted.
local function acquire_all()
  local granted, buckets, updates, highest = {}, {}, {}, {}
  if anyone_waits(3) then
    return granted
  end
  for at = first, last, 3 do
    buckets[#buckets + 1] = ARGV[at + 2]
  end
  local marks = call('HMGET', base .. ':marks', unpack(buckets))
  for i, bucket in ipairs(buckets) do
    local at = first + 3 * (i - 1)
    local token = string.sub(ARGV[at + 1], 1, 16)
    if token > (marks[i] or '') and call('SET', ARGV[at], ARGV[at + 1], 'NX', 'PX', ttl) then
      granted[at] = true
      if not highest[bucket] or token > highest[bucket] then
        highest[bucket] = token
        updates[#updates + 1] = bucket
        updates[#updates + 1] = token
      end
    end
  end
  if updates[1] then
    call('HSET', base .. ':marks', unpack(updates))
  end
  return granted
end

-- ARGV has key and owner for each lock. Returns the set of those released.
local function release_all()
  local released, keys, owned = {}, {}, {}
  if anyone_waits(2) then
    return released
  end
  for at = first, last, 2 do
    keys[#keys + 1] = ARGV[at]
  end
  local holders = call('MGET', unpack(keys))
  for i, key in ipairs(keys) do
    local at = first + 2 * (i - 1)
    if holders[i] == ARGV[at + 1] then
      released[at], owned[#owned + 1] = true, key
    end
  end
  if owned[1] then
    call('DEL', unpack(owned))
  end
  return released
end

return ttl and acquire_all() or release_all()

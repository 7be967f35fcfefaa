-- A mark is the highest token granted to any name of one bucket. In a cluster
-- a slot's marks travel with it, so they also say which server it was last on.
--
-- Tokens have 16 digits, so they compare as text.

-- Returns a bucket's mark ('' if it has none) and, in a cluster, the milliseconds for
-- which the slot has been here.
--
-- A ledger stays with its server. If the slot has left live entries behind in one,
-- that time comes in a table, with how long ago the last was written.
local function read_mark(marks, bucket)
  if not clustered then
    return call('HGET', marks, bucket) or '', 0
  end
  local mark, home, since, busy, stray = unpack(call('HMGET', marks, bucket, 'home', 'since', 'busy', 'stray'))
  local settled = 0
  if home == born and tonumber(since) <= now then -- defence: slot-home
    settled = math.floor((now - since) / 1000) -- a later Lua would return a fraction
  else
    stray = busy and digits(math.min(tonumber(busy), now))
    if born then
      call('HSET', marks, 'home', born, 'since', digits(now))
    end
    if born and stray then
      call('HSET', marks, 'stray', stray)
    end
  end
  return mark or '', stray and now - stray < tonumber(horizon) and { settled, math.floor(math.max(now - stray, 0) / 1000) } or settled
end

-- Lifts a mark to the token that an owner proposed. Returns what the owner must know of the
-- old one: 0 if it was lower, and -1 if it may have been evicted.
local function lift_mark(marks, bucket, mark, owner)
  local token = string.sub(owner, 1, 16)
  if mark == '' and ledger and evicts == '1' then -- defence: evicted-mark
    return -1
  elseif token > mark then -- defence: granted-mark
    call('HSET', marks, bucket, token)
    return 0
  end
  return tonumber(mark)
end

-- The verbs that take and free a lock.

local verbs = {}
local NOT_A_LOCK = 'the key holds data that is not a lock'
local kept -- loaded on demand, with the verbs that a short hold does not use
local calm -- none of this step's names has a queue, and no long hold is in the way of its bids
local load_rest = chunk('rest')

-- Returns the answer that the key itself gives an acquisition, if any: a refusal,
-- or GRANTED if this request has come before.
local function obstacle(key, shape, owner)
  local wanted = string.match(shape, '^[^/]*')
  local kind, left, blocker = call('TYPE', key).ok, call('PTTL', key), CROWD
  if kind == 'string' and left >= 0 then
    kind, blocker = '', string.sub(call('GET', key), 1, 2048)
  elseif kind ~= 'none' then
    group = group or load_group()
    kind, left = group.sweep(key)
  end

  if not kind then
    return REJECTED, 0, NOT_A_LOCK
  elseif kind == 'none' then
    return nil
  elseif owns(blocker, owner) then
    return GRANTED
  elseif kind ~= wanted and string.find(kind .. wanted, 'permits') and not (ledger and blocker == ledger.UNKNOWN) then
    return REJECTED, 0, 'callers disagree on the shape of the name: it is held as '
      .. (kind == '' and 'exclusive' or kind) .. ', not ' .. (wanted == '' and 'exclusive' or wanted)
  elseif kind ~= wanted or kind == '' then
    return REFUSED, left, blocker
  end

  local holder = group.read(key, shape, owner)
  if owns(holder, owner) then
    return GRANTED
  elseif holder then
    return group.room(key, shape) > 0 and SEAT or REFUSED, left, CROWD
  end
end

-- Takes the name, or returns why not. ticket is nil for a caller that does not queue.
local function take(key, scope, shape, owner, ttl, queued, ticket)
  if shape == '' and not queued and not ledger and call('SET', key, owner, 'NX', 'PX', ttl) then
    return nil
  end
  local status, number, detail = obstacle(key, shape, owner)
  if status == GRANTED then
    return nil -- writing again could shorten the lease
  end
  local ahead = queued and status ~= REJECTED and queue.ahead(key, scope, shape, ticket, status == REFUSED)
  if ahead then
    return REFUSED, status == REFUSED and number or queue.left(key, scope, ahead), CROWD
  elseif status then
    return status, status == SEAT and group.free_seat(key, shape, owner) or number, detail
  end
  write(key, scope, shape, owner, owner, ttl)
end

local last_scope, marks, list -- building their names is a good part of a bid

function verbs.acquire(key, scope, shape, owner, ttl, ticket, place, bucket)
  if scope ~= last_scope then
    last_scope, marks, list = scope, base .. scope .. ':marks', base .. scope .. ':kept'
  end
  local mark, settled = read_mark(marks, bucket)
  local waiters = not calm and base .. scope .. ':queue:' .. key
  local found = calm and 0 or call('EXISTS', waiters, list)
  local queued = found == 2 or found == 1 and call('EXISTS', waiters) == 1
  if found > (queued and 1 or 0) then
    if not kept then
      load_rest()
    end
    kept.recall(key, scope, shape) -- defence: recall
  end
  if queued then
    queue = queue or load_queue()
  end

  local status, number, detail = take(key, scope, shape, owner, ttl, queued, place ~= '0' and ticket or nil)
  if status then
    if status ~= REJECTED and place ~= '0' then
      queue = queue or load_queue()
      queue.join(key, scope, shape, ticket, place)
      calm = false -- defence: calm-ends
    end
    return status, number, detail
  end

  if queued then
    queue.served(key, scope, shape, ticket)
  end
  return GRANTED, lift_mark(marks, bucket, mark, owner), settled
end

-- keep is how much longer the name must stay taken.
function verbs.release(key, scope, shape, owner, keep, ticket, place)
  local holder = read(key, shape, owner)
  local status = owns(holder, owner) and GRANTED or revoked(holder, owner) and REVOKED or MISSING -- defence: release-owner
  -- The queue is out of reach while the slot migrates, and must not stop a release.
  if not visiting and (place ~= '0' or not calm and try('EXISTS', base .. scope .. ':queue:' .. key) == 1) then
    queue = queue or load_queue()
    pcall(queue.hand_over, key, scope, shape, ticket, place, holder, status ~= MISSING, keep ~= '0')
  end
  if status == REVOKED and not visiting then -- see kept.recall
    load_rest()
    pcall(verbs.bury, key, scope, shape, owner)
  end
  if status == MISSING then
    return status
  elseif keep ~= '0' and status == GRANTED then
    write(key, scope, shape, owner, holder, keep, holder)
    return status
  elseif shape == '' then
    call('DEL', key)
  else
    group.remove(key, shape, owner)
  end
  if ledger then
    pcall(ledger.remove, key, scope, shape, owner) -- at worst the entry expires
  end
  return status
end

-- The verbs that take, keep and free a lock.
--
-- A plain lock is a string with a TTL. It holds the owner, whose first 16
-- digits are the token it proposed; then " <token>" if that was raised. A
-- leading "!" makes it a tombstone.

local queue, group -- loaded on demand
local verbs = {}

local NOT_A_LOCK = 'the key holds data that is not a lock'

local function owns(holder, owner)
  return holder == owner or holder and string.sub(holder, 1, #owner + 1) == owner .. ' '
end

local function revoked(holder, owner)
  return holder and string.sub(holder, 1, 1) == '!' and owns(string.sub(holder, 2), owner)
end

-- Returns who has this owner's spot, or false if it is free.
local function read(key, shape, owner)
  if shape ~= '' then
    group = group or load_group()
    return group.read(key, shape, owner)
  end
  local holder = try('GET', key)
  if type(holder) ~= 'table' then
    return holder
  end
  -- Not a string, unless the key is out of reach, which raises here.
  return call('EXISTS', key) == 1 and CROWD
end

-- Returns the answer that the key itself gives an acquisition, if any: a refusal,
-- or GRANTED if this request has come before.
local function obstacle(key, shape, owner)
  local wanted = string.match(shape, '^[^/]*')
  local kind, left, blocker = call('TYPE', key).ok, call('PTTL', key), CROWD
  if kind == 'string' and left >= 0 then
    kind, blocker = '', string.sub(call('GET', key), 1, 400)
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
  elseif kind ~= wanted and string.find(kind .. wanted, 'permits') then
    return REJECTED, 0, 'callers disagree on the shape of the name: it is held as '
      .. (kind == '' and 'exclusive' or kind) .. ', not ' .. (wanted == '' and 'exclusive' or wanted)
  elseif kind ~= wanted or kind == '' then
    return REFUSED, left, blocker
  end

  local holder = group.read(key, shape, owner)
  if owns(holder, owner) then
    return GRANTED
  elseif holder then
    local seat = group.free_seat(key, shape)
    return seat and SEAT or REFUSED, seat or left, CROWD
  end
end

-- Takes the name, or returns why not. ahead is the ticket of a waiter in the way.
local function take(key, scope, shape, owner, ttl, ahead)
  if shape == '' and not ahead and call('SET', key, owner, 'NX', 'PX', ttl) then
    return nil
  end
  local status, number, detail = obstacle(key, shape, owner)
  if status == GRANTED then
    return nil -- writing again could shorten the lease
  elseif ahead and status ~= REJECTED then
    return REFUSED, queue.left(scope, ahead), CROWD
  elseif status then
    return status, number, detail
  elseif shape == '' then
    call('SET', key, owner, 'PX', ttl)
  else
    group = group or load_group()
    group.write(key, shape, owner, owner, ttl)
  end
end

function verbs.acquire(key, scope, shape, owner, ttl, bucket, ticket, place)
  local marks, waiters = base .. scope .. ':marks', base .. scope .. ':queue:' .. key
  local mark, here = read_mark(marks, bucket)
  local queued, ahead = call('EXISTS', waiters) == 1, nil
  if queued then
    queue = queue or load_queue()
    ahead = queue.first(waiters, scope, ticket == '' and '+' or '(' .. ticket, shape == 'shared')
  end

  local status, number, detail = take(key, scope, shape, owner, ttl, ahead)
  if status then
    if status ~= REJECTED and place ~= '0' then
      queue = queue or load_queue()
      queue.join(waiters, scope, ticket, place, shape)
    end
    return status, number, detail
  end

  local token = string.sub(owner, 1, 16)
  if token > mark then
    call('HSET', marks, bucket, token)
  end
  if queued then
    queue.leave(waiters, scope, ticket)
  end
  -- There may be room for the next waiter too. Waking only later ones ends the chain.
  if queued and shape ~= '' then
    group = group or load_group()
    local following, its_place = queue.first(waiters, scope, '+')
    if following and following > ticket
      and (shape == 'shared' and queue.reads(its_place) or group.free_seat(key, shape)) then
      queue.wake(following, its_place, key)
    end
  end
  return GRANTED, token > mark and 0 or tonumber(mark), here
end

function verbs.raise(key, scope, shape, owner, token, bucket)
  local marks = base .. scope .. ':marks'
  local mark = read_mark(marks, bucket)
  local holder, left = read(key, shape, owner)
  if not owns(holder, owner) then
    return MISSING
  end
  if token > mark then
    call('HSET', marks, bucket, token)
  end
  if shape == '' then
    call('SET', key, owner .. ' ' .. token, 'KEEPTTL')
  else
    group.write(key, shape, owner, owner .. ' ' .. token, left)
  end
  return GRANTED
end

-- Renewals ignore the queue, and never shorten a lease: the holder still counts
-- on the old one if this round fails.
function verbs.renew(key, scope, shape, owner, ttl, fill)
  local holder, left = read(key, shape, owner)
  if revoked(holder, owner) then
    return REVOKED
  elseif holder and not owns(holder, owner) then
    return REFUSED
  elseif not holder and fill == '' then
    return MISSING
  elseif shape ~= '' then
    group.write(key, shape, owner, holder or owner, math.max(tonumber(ttl), left or 0))
  elseif holder then
    call('PEXPIRE', key, digits(math.max(tonumber(ttl), call('PTTL', key))))
  else
    call('SET', key, owner, 'PX', ttl)
  end
  if not clustered or visiting then
    return GRANTED
  end
  -- The marks are out of reach while the slot migrates.
  local ok, _, here = pcall(read_mark, base .. scope .. ':marks', '')
  return GRANTED, 0, ok and here or 0
end

-- Keeps or gives up a waiter's place, and wakes whoever gains by the release.
local function hand_over(key, scope, shape, ticket, place, freed)
  local waiters = base .. scope .. ':queue:' .. key
  if place == '0' and call('EXISTS', waiters) == 0 then
    return
  end
  queue = queue or load_queue()
  if place ~= '0' then
    queue.join(waiters, scope, ticket, place, shape)
  end
  local first, its_place = queue.first(waiters, scope, '+')
  if place == '0' then
    queue.leave(waiters, scope, ticket)
    if first == ticket then
      freed, first, its_place = true, queue.first(waiters, scope, '+')
    end
  end
  -- A reader's failed bid was never in another reader's way.
  if freed and first and first ~= ticket and not (place ~= '0' and shape == 'shared' and queue.reads(its_place)) then
    queue.wake(first, its_place, key)
  end
end

-- keep is how much longer the name must stay taken.
function verbs.release(key, scope, shape, owner, keep, ticket, place)
  local holder = read(key, shape, owner)
  local status = owns(holder, owner) and GRANTED or revoked(holder, owner) and REVOKED or MISSING
  if not visiting then
    -- The queue is out of reach while the slot migrates, and must not stop a release.
    pcall(hand_over, key, scope, shape, ticket, place, status ~= MISSING)
  end
  if status == MISSING then
    return status
  elseif keep ~= '0' and status == GRANTED and shape == '' then
    call('PEXPIRE', key, keep)
  elseif keep ~= '0' and status == GRANTED then
    group.write(key, shape, owner, holder, keep)
  elseif shape == '' then
    call('DEL', key)
  else
    group.remove(key, shape, owner)
  end
  return status
end

-- Starts the wait for trust in a slot, before any lock needs it.
function verbs.settle(_, scope)
  read_mark(base .. scope .. ':marks', '')
  return GRANTED
end

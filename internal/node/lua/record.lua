-- The record is what clients have seen of this server, so that a process that
-- lives for one lock knows what a long-running one knows.

-- Returns a field of an INFO reply, or nil if the command was denied.
local function field(info, name)
  if type(info) ~= 'string' then
    return nil
  end
  local _, last = string.find(info, name, 1, true)
  return last and string.match(info, '^[^\r]*', last + 1)
end

-- Notes who this server is, and returns whether it is other than recorded.
local function identify(record, replication, replid)
  local server = try('INFO', 'server')
  local run, replid2 = field(server, 'run_id:'), field(replication, 'master_replid2:')
  if not run then
    return false
  end
  local node = clustered and try('CLUSTER', 'MYID')
  node = type(node) == 'string' and node or ''

  -- A replid that changes alone is harmless: a first replica has attached.
  local promoted = replid2 ~= record.replid2 and string.find(replid2, '[^0]')
  local changed = record.run ~= run or promoted
  -- In a cluster, another master's record may simply have arrived with its slot.
  local replaced = record.run and changed and (not clustered or node == record.node or replid2 == record.replid)

  record.run, record.node, record.replid, record.replid2 = run, node, replid, replid2
  record.started = now - field(server, 'uptime_in_seconds:') * 1000000
  return changed, replaced
end

-- Drops the announcements that have lapsed, and returns the longest left.
local function longest_lease(key, record)
  local longest = 0
  for name, at in pairs(record) do
    local lease = string.byte(name) <= 57 and tonumber(name)
    if lease and now - at > 3 * lease then
      record[name] = nil
      try('HDEL', key, name)
    elseif lease then
      longest = math.max(longest, lease)
    end
  end
  return longest
end

-- After a step back, times in the future would keep their effect for too long.
local function rewind(record)
  for name, value in pairs(record) do
    if name == 'lost' or name == 'evicted' or name == 'voted' or name == 'woke' or tonumber(name) then
      record[name] = math.min(tonumber(value), now)
    end
  end
  record.steady = now
end

local function save(key, record)
  local args = { 'HSET', key }
  for name, value in pairs(record) do
    args[#args + 1] = name
    args[#args + 1] = type(value) == 'number' and digits(value) or value
  end
  return type(try(unpack(args))) == 'number'
end

-- A master that wakes after it was replaced can hear of the new epoch just before
-- it hears that its slots are gone. Its successor was trusted only after a floor,
-- so a new epoch after that long a silence is doubted for a second.
local function note_epoch(record, epoch, silent)
  local SECOND = 1000000
  if silent then
    record.woke = now
  end
  if record.epoch and record.epoch ~= epoch and now - (record.woke or 0) < SECOND then
    record.steady = math.max(tonumber(record.steady), math.min(now - horizon + SECOND, now))
  end
  local changed = record.epoch ~= epoch
  record.epoch = epoch
  return changed
end

-- Brings the record up to date and returns the report. Durations are in
-- microseconds. voters is '0' unless the batch takes or keeps a lock.
local function report(key)
  local floor, memory, lease, voters, testimony, skew = string.match(options, '(%d+) (%d+) (%d+) (%d+) (%d+) (%d)')
  floor, memory, lease, testimony = tonumber(floor), tonumber(memory), tonumber(lease), tonumber(testimony)

  local record, stored = {}, key ~= '' and try('HGETALL', key)
  local reachable = stored and not stored.err
  for i = 1, reachable and #stored or 0, 2 do
    record[stored[i]] = stored[i + 1]
  end
  local idle = now - (record.seen or 0)
  local dirty = idle > floor / 10
  if idle < -floor / 100 then
    rewind(record)
    dirty = true
  end

  local announcing = lease > floor and now - (record[digits(lease)] or 0) > lease
  if announcing then
    record[digits(lease)], dirty = now, true
  end
  local longest = longest_lease(key, record)
  horizon = math.max(floor, longest)

  if record.voters ~= voters and voters ~= '0' and now - (record.voted or 0) < 2 * horizon then
    return nil, 'this prefix is in use with ' .. record.voters .. ' voter(s), not ' .. voters
  elseif voters ~= '0' and (record.voters ~= voters or now - record.voted > floor / 10) then
    record.voters, record.voted, dirty = voters, now, true
  end

  if not record.born then
    record.born, record.steady, record.lost, record.evicted = now, now, 0, 0
  end

  -- Every restart and promotion changes the replid, so INFO server is seldom needed.
  local replication = try('INFO', 'replication')
  local replid = field(replication, 'master_replid:')
  if replid and replid ~= record.replid then
    local known = record.run
    local changed, replaced = identify(record, replication, replid)
    if changed then
      record.steady = now
    end
    if changed and known then
      record.born, record.evictions = now, nil
      record.lost = replaced and idle < horizon + memory and now or 0
    end
    dirty = true
  end

  local evictions = field(try('INFO', 'stats'), 'evicted_keys:')
  if evictions and evictions ~= record.evictions then
    if record.evictions then
      record.steady, record.evicted = now, now
    end
    record.evictions, dirty = evictions, true
  end

  if testimony > tonumber(record.lost) then
    record.lost, dirty = math.min(testimony, now), true
  end

  -- A clock that was seen to differ is doubted until it is seen to agree.
  local AGREES, DIFFERS = '1', '2'
  if record.skewed == '1' or skew == DIFFERS then
    record.skewed, record.steady, dirty = skew == AGREES and '0' or '1', now, true
  end

  local epoch = not clustered and 0 or field(try('CLUSTER', 'INFO'), 'cluster_current_epoch:')
  if clustered and epoch and note_epoch(record, epoch, idle > 0.9 * floor) then
    dirty = true
  end
  local sighted = replid and replid == record.replid and evictions and epoch

  if dirty then
    record.seen = digits(now)
  end
  local saved = reachable and (not dirty or save(key, record))
  -- A server that is out of memory keeps its record, but cannot take an announcement.
  if saved or reachable and not announcing and #stored > 0 and tonumber(record.born) < now then
    born = type(record.born) == 'number' and digits(record.born) or record.born
  end
  return {
    now, sighted and record.run or '', tonumber(born or 0), tonumber(record.steady), tonumber(record.lost),
    tonumber(record.evicted), tonumber(evictions or 0), tonumber(record.started or 0), longest, tonumber(epoch or 0),
    saved and sighted and record.seen or '', replid or '', tonumber(record.skewed or 0),
  }
end

return report(...)

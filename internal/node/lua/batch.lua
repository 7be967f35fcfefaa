-- The reply is the evidence, then one value for each request.

-- Whether the record, the server's identity and its evictions are all as in the
-- client's last report, which then still stands.
local function unchanged(record, seen, replid, evictions)
  local stored = call('HMGET', record, 'seen', 'born')
  if stored[1] == seen and string.find(call('INFO', 'replication'), replid, 1, true)
    and (evictions == '' or string.find(call('INFO', 'stats'), evictions, 1, true)) then
    born = stored[2]
    return true
  end
end

local reply, at = { 0 }, 5
if ARGV[4] ~= '' then
  local settings, record, seen, replid, evictions = unpack(ARGV, 4, 8)
  at = 9
  local ok, result = pcall(clock)
  if not ok then
    return redis.error_reply('NOPERM the TIME command is needed: ' .. (type(result) == 'table' and result.err or result))
  end
  reply[1] = now
  ok, result = seen ~= '', nil
  if ok then
    ok, result = pcall(unchanged, record, seen, replid, evictions)
  end
  if not (ok and result) then
    reply[1], result = load_record()(record, settings)
    if result then
      return redis.error_reply('VOTERS ' .. result)
    end
  end
end

local verbs
while ARGV[at] do
  local verb = ARGV[at]
  if verb == 'acquires' or verb == 'releases' then
    -- A run of plain locks. Each has a key, an owner (which is also its ticket, if
    -- it has one), a scope in a cluster, and a bucket if it is to be acquired.
    local count, ttl, place, acquiring = tonumber(ARGV[at + 1]), ARGV[at + 2], ARGV[at + 3], verb == 'acquires'
    local stride = 2 + (clustered and 1 or 0) + (acquiring and 1 or 0)
    local first, last = at + 4, at + 3 + stride * count
    local bulk, done
    if count > 2 and not clustered then
      bulk, done = pcall(load_bulk()[verb], first, last, ttl)
    end
    for i = first, last, stride do
      local key, owner, scope, bucket = ARGV[i], ARGV[i + 1], clustered and ARGV[i + 2] or '', ARGV[i + stride - 1]
      local ok, result = true, bulk and done[i] and 0
      if not result then
        ok, result = pcall(acquiring and acquire_plain or release_plain, key, owner, scope, bucket, ttl)
      end
      if not (ok and result) then
        verbs = verbs or load_verbs()
        result = acquiring and verbs.run('acquire', key, scope, '', owner, ttl, bucket, place == '0' and '' or owner, place)
          or verbs.run('release', key, scope, '', owner, ttl, owner, place)
      end
      reply[#reply + 1] = result
    end
    at = last + 1
  else
    verbs = verbs or load_verbs()
    local last = at + verbs.arity[verb]
    reply[#reply + 1] = verbs.run(unpack(ARGV, at, last))
    at = last + 1
  end
end
return reply

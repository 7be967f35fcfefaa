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
    -- A request's ticket, if it has one, is its owner.
    local ttl, place, stride = ARGV[at + 2], ARGV[at + 3], verb == 'acquires' and 3 or 2
    local first, last = at + 4, at + 3 + stride * ARGV[at + 1]
    local ok, done = pcall(verb == 'acquires' and acquire_all or release_all, first, last, ttl)
    for i = first, last, stride do
      local key, owner, result = ARGV[i], ARGV[i + 1], 0
      if not (ok and done[i]) then
        verbs = verbs or load_verbs()
        result = verb == 'releases' and verbs.run('release', key, '', '', owner, ttl, owner, place)
          or verbs.run('acquire', key, '', '', owner, ttl, ARGV[i + 2], place == '0' and '' or owner, place)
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

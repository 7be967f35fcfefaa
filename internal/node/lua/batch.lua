-- One call serves a batch of requests on one server. The reply is the evidence,
-- then one value for each request.
--
-- Redis runs the whole text on every call, and reading arguments and building
-- functions are most of the cost of a small batch. So script.go replaces each
-- chunk with a function of that file's text, which costs nothing until it is
-- reached. It also defines clustered.
--
-- No shebang: Redis 6.2 has none, and without one a server that is out of
-- memory still renews and releases.

local call, try = redis.call, redis.pcall

local base = ARGV[1] -- begins every key that is not a lock
local options = ARGV[2] -- what only record.lua and verbs.lua need
local seen = ARGV[3] -- the record's last write as the client knows it; '' if no evidence is wanted

local now -- in microseconds
local born -- when this server's record began; nil if there is none to rely on
local horizon -- the longest lease that anyone may hold

local reply, at = { 0, nil }, 4
if seen ~= '' then
  local time = try('TIME')
  if time.err then
    return redis.error_reply('NOPERM the TIME command is needed: ' .. time.err)
  end
  now = time[1] * 1000000 + time[2]
  reply[1] = now

  -- The client's last report stands if the record, the server's identity and its
  -- evictions are all as they were.
  local replid, evictions, record = ARGV[4], ARGV[5], clustered and ARGV[6] or KEYS[1]
  at = clustered and 8 or 6
  local unchanged = seen ~= '?' and try('HGET', record, 'seen') == seen
    and string.find(tostring(try('INFO', 'replication')), replid, 1, true)
    and (evictions == '' or string.find(tostring(try('INFO', 'stats')), evictions, 1, true))
  if not unchanged then
    local report, conflict = (chunk('record'))(record)
    if conflict then
      return redis.error_reply('VOTERS ' .. conflict)
    end
    reply[1] = report
  elseif clustered then
    born = ARGV[7]
  end
end

-- Each step is a verb, a count of arguments, and those. "acquires" and "releases"
-- have many plain locks: each a key, an owner, a bucket if it is to be acquired,
-- and a scope in a cluster. The TTL and place of "acquires" come first.
local shortcut, run
while ARGV[at] do
  local verb, first, last = ARGV[at], at + 2, at + 1 + ARGV[at + 1]
  local stride, plain, ttl, place = last - at - 1, verb == 'acquires' or verb == 'releases', nil, nil
  if verb == 'acquires' then
    first, stride, ttl, place = at + 4, clustered and 4 or 3, ARGV[at + 2], ARGV[at + 3]
  elseif plain then
    stride = clustered and 3 or 2
  end

  local bulk, done
  if plain and not clustered and last - first > 2 * stride then
    bulk, done = pcall(chunk('bulk'), first, last, ttl)
  end
  for i = first, last, stride do
    local ok, result = true, bulk and done[i] and 0
    if plain and not result then
      shortcut = shortcut or chunk('plain')
      ok, result = pcall(shortcut, ttl, ARGV[i], ARGV[i + 1], ARGV[i + 2], clustered and ARGV[i + stride - 1] or '')
    end
    if not (ok and result) then
      run = run or (chunk('verbs'))()
      local stop = i + stride - 1
      result = ttl and run(verb, ttl, place, unpack(ARGV, i, stop)) or run(verb, unpack(ARGV, i, stop))
    end
    reply[#reply + 1] = result
  end
  at = last + 1
end
return reply

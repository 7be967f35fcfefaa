-- One call serves a batch of requests on one server. The files of this
-- directory are joined in the order given in script.go.
--
-- No shebang: Redis 6.2 has none, and without one a server that is out of
-- memory still renews and releases.

local call, try = redis.call, redis.pcall

local base = ARGV[1] -- begins every key that is not a lock
local channel = ARGV[2] -- wakes this client's waiters
local clustered = ARGV[3] ~= ''
-- On the target of a migration, keys still at the source read as absent, and
-- creating one would break the migration. Only the declared key may be touched.
local visiting = ARGV[3] == 'visiting'

local GRANTED, REFUSED, MISSING, REVOKED, FAILED, REJECTED, SEAT = 1, 2, 3, 4, 5, 6, 7
local CROWD = '*'

-- Microseconds. Read once, because some versions advance TIME within a script.
local now = try('TIME')
if now.err then
  return redis.error_reply('NOPERM the TIME command is needed: ' .. now.err)
end
now = now[1] * 1000000 + now[2]

-- tostring would round to 14 digits.
local function digits(n)
  return string.format('%.0f', n)
end

-- One call serves a batch of requests on one server. script.go joins the files
-- of this directory. Redis runs the whole text on every call, and building
-- functions is most of the cost of a small batch, so each file that is not
-- always needed becomes a function load_<file>.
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

local now -- in microseconds
local born -- when this server's record began; nil if there is none to rely on
local horizon -- the longest lease that anyone may hold

-- Reads TIME once, because some versions advance it within a script.
local function clock()
  if not now then
    local time = call('TIME')
    now = time[1] * 1000000 + time[2]
  end
  return now
end

-- tostring would round to 14 digits.
local function digits(n)
  return string.format('%.0f', n)
end

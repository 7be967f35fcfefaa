-- KEYS are the data and its guard. ARGV is the token, the guard's TTL in
-- milliseconds or 0, and then the command.

local guard, token, ttl = KEYS[2], ARGV[1], ARGV[2]

-- Compared as text, because Lua's numbers have only 53 bits.
local seen = redis.call('GET', guard)
if seen and (#seen > #token or #seen == #token and seen > token) then
  return redis.error_reply('FENCED ' .. seen)
end

if ttl == '0' then
  redis.call('SET', guard, token)
else
  redis.call('SET', guard, token, 'PX', ttl)
end
-- pcall, so that an error reaches the caller in the command's own words.
return redis.pcall(unpack(ARGV, 3))

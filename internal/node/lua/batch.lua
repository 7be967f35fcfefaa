-- The reply is the report, then three values for each request. One request's
-- error never harms the others.

local HEADER = 9
local ARITY = { acquire = 8, raise = 6, renew = 6, release = 7, settle = 2, inspect = 3 }

local reply = { 0 }
if ARGV[5] ~= '' then
  local others
  reply[1], others = report(ARGV[4], tonumber(ARGV[5]), tonumber(ARGV[6]), tonumber(ARGV[7]), ARGV[8], tonumber(ARGV[9]))
  if others then
    return redis.error_reply('VOTERS this prefix is in use with ' .. others .. ' voter(s), not ' .. ARGV[8])
  end
end

local at, n = HEADER + 1, 1
while ARGV[at] do
  local verb = ARGV[at]
  local ok, status, number, detail = pcall(verbs[verb], unpack(ARGV, at + 1, at + ARITY[verb]))
  if not ok then
    status, detail = FAILED, type(status) == 'table' and status.err or tostring(status)
  end
  reply[n + 1], reply[n + 2], reply[n + 3] = status, number or 0, detail or 0
  at, n = at + 1 + ARITY[verb], n + 3
end
return reply

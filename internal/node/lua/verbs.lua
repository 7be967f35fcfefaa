-- What the verbs share. The files that define them follow this one.

-- A verb returns one of these, a number and a detail.
local GRANTED, REFUSED, MISSING, REVOKED, FAILED, REJECTED, SEAT = 1, 2, 3, 4, 5, 6, 7
local CROWD = '*'

-- channel wakes this client's waiters.
local where, channel = string.match(options, '(%a+) (.*)')
-- On the target of a migration, keys still at the source read as absent, and
-- creating one would break the migration. Only the declared key may be touched.
local visiting = where == 'visiting'

-- Reads TIME once, because some versions advance it within a script.
local function clock()
  if not now then
    local time = call('TIME')
    now = time[1] * 1000000 + time[2]
  end
  return now
end

local load_queue, load_group = chunk('queue'), chunk('group')

-- Runs the requests. Those on the same terms make one step:
--
--   verb, count, shape, ttl, ticket, place
--
-- Then each has a key and an owner; a bucket, if the verb moves a mark; and a
-- scope, if keys have slots. A ticket of '' is the owner. In a hand-over, it says whose lock is taken over.

-- A server that is out of memory refuses a write that can grow, unless the script has
-- written already. Deleting a field that does not exist counts. A plain lock needs none of
-- this, since it is kept with PEXPIRE.
local written

local replied = 1
while ARGV[at] do
  local name, count, shape, ttl, ticket, place = unpack(ARGV, at, at + 5)
  if not verbs[name] then
    load_rest()
  end
  local verb, args, pcall, type = verbs[name], ARGV, pcall, type -- a global costs a lookup each time
  if ledger then
    verb = function(key, scope, ...)
      ledger.restore(key, scope) -- defence: restore
      return verbs[name](key, scope, ...)
    end
  end
  local stride = (name == 'acquire' or name == 'raise' or name == 'resume') and 3 or 2
  local grows = (ledger or shape ~= '') and name ~= 'acquire'
  at, calm = at + 6, false
  -- One question for a whole step, where a command may have keys of any slots.
  if not scoped and tonumber(count) > 2 and (name == 'acquire' or name == 'release') then
    local keys, queues = {}, base .. ':queue:'
    for i = 1, tonumber(count) do
      keys[i] = queues .. args[at + (i - 1) * stride]
    end
    if name == 'acquire' then -- defence: calm-list
      keys[#keys + 1] = base .. ':kept'
    end
    calm = try('EXISTS', unpack(keys)) == 0 -- defence: calm
  end
  for _ = 1, tonumber(count) do
    local key, owner = args[at], args[at + 1]
    if grows and not written then
      written = try('HDEL', ledger and ledger_key or key, base .. ':none') == 0
    end
    -- One request's error never harms the rest.
    local ok, status, number, detail = pcall(verb, key, scoped and args[at + stride] or '',
      shape, owner, ttl, ticket == '' and owner or ticket, place, args[at + 2])
    replied = replied + 1
    if not ok then
      reply[replied] = { FAILED, 0, type(status) == 'table' and status.err or tostring(status) }
    elseif status == GRANTED and (number or 0) == 0 and ((detail or 0) == 0 or type(detail) ~= 'table') then
      reply[replied] = detail or 0 -- a table costs far more to send
    else
      reply[replied] = { status, number or 0, detail or 0 }
    end
    at = at + stride + (scoped and 1 or 0)
  end
  if ledger and (name == 'keep' or name == 'park') then
    pcall(ledger.sweep, digits(4 * count))
  end
end

if sweeping and ledger then
  pcall(ledger.sweep, '128')
end
if sweeping and not scoped and try('EXISTS', base .. ':kept') == 1 then
  load_rest()
  pcall(kept.sweep, '', '128')
end

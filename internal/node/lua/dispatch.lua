local ARITY = { acquire = 8, raise = 6, renew = 6, release = 7, settle = 2, inspect = 3 }

-- Runs one verb, whose error never harms the rest of the batch. A plain grant is
-- just its detail, since a table costs far more to send.
local function run(verb, ...)
  local ok, status, number, detail = pcall(verbs[verb], ...)
  if not ok then
    return { FAILED, 0, type(status) == 'table' and status.err or tostring(status) }
  elseif status == GRANTED and (number or 0) == 0 and type(detail) ~= 'table' then
    return detail or 0
  end
  return { status, number or 0, detail or 0 }
end

return { run = run, arity = ARITY }

-- A plain lock that no shortcut served. Its owner is also its ticket, if it has one.
function verbs.acquires(ttl, place, key, owner, bucket, scope)
  return verbs.acquire(key, scope or '', '', owner, ttl, bucket, place == '0' and '' or owner, place)
end

function verbs.releases(key, owner, scope)
  return verbs.release(key, scope or '', '', owner, '0', owner, '0')
end

-- Runs one verb, whose error never harms the rest of the batch. A plain grant is
-- just its detail, since a table costs far more to send.
return function(verb, ...)
  local ok, status, number, detail = pcall(verbs[verb], ...)
  if not ok then
    return { FAILED, 0, type(status) == 'table' and status.err or tostring(status) }
  elseif status == GRANTED and (number or 0) == 0 and type(detail) ~= 'table' then
    return detail or 0
  end
  return { status, number or 0, detail or 0 }
end

-- tostring would round to 14 digits.
local function digits(n)
  return string.format('%.0f', n)
end

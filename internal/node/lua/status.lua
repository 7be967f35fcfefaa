-- A verb returns one of these, a number and a detail.
local GRANTED, REFUSED, MISSING, REVOKED, FAILED, REJECTED, SEAT = 1, 2, 3, 4, 5, 6, 7
local CROWD = '*'

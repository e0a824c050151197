-- Adds to an account, and gives what it held before. The store's clock is the one that all replicas share.
-- KEYS[1] is a hash from "EXPIRY:KIND" to an amount. The expiry is in milliseconds, or 0 for never.
-- ARGV has the window and its step, three amounts to add, and three limits. Nothing is added if a limit is reached.
local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local per, step = tonumber(ARGV[1]), tonumber(ARGV[2])
local fields, used, spent = redis.call("HGETALL", KEYS[1]), {0, 0, 0}, {}
for at = 1, #fields, 2 do
  local expiry, kind = string.match(fields[at], "(%d+):(%d)")
  expiry, kind = tonumber(expiry), tonumber(kind)
  if expiry > 0 and expiry <= now then
    redis.call("HDEL", KEYS[1], fields[at])
  else
    used[kind] = used[kind] + fields[at + 1]
    table.insert(spent, {expiry > 0 and expiry - now or 0, kind - 1, fields[at + 1]})
  end
end
for kind = 1, 3 do
  local most = tonumber(ARGV[5 + kind])
  if most >= 0 and used[kind] >= most then return spent end
end
local expiry = per > 0 and (math.floor((now + per) / step) + 1) * step or 0
for kind = 1, 3 do
  if tonumber(ARGV[2 + kind]) > 0 then
    redis.call("HINCRBYFLOAT", KEYS[1], string.format("%.0f:%d", expiry, kind), ARGV[2 + kind])
  end
end
-- What is spent for good is forgotten after a day with no spending.
redis.call("PEXPIRE", KEYS[1], string.format("%.0f", per > 0 and expiry - now or 86400000))
return spent

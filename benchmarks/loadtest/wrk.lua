-- Arguments: links, whether to pick them by Zipf's law, one create in so many or 0, the API key, a file of user agents,
-- and whether each request has a connection of its own.
local links, skewed, createEvery, create
local tails, sent = {}, 0
local format, random, floor = string.format, math.random, math.floor

function init(args)
  links, skewed, createEvery = tonumber(args[1]), args[2] == "true", tonumber(args[3])
  create = "POST /api/shorten HTTP/1.1\r\nHost: s.example\r\nAuthorization: Bearer " .. args[4] ..
    "\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
  local closing = args[6] == "true" and "\r\nConnection: close" or ""
  for agent in io.lines(args[5]) do
    tails[#tails + 1] = " HTTP/1.1\r\nHost: s.example\r\nUser-Agent: " .. agent .. closing .. "\r\n\r\n"
  end
end

local function pick()
  if not skewed then return random(links) - 1 end
  local rank = links ^ random()
  -- Popular links are scattered over the table, not side by side.
  return floor(rank) * 2654443 % links
end

function request()
  sent = sent + 1
  if createEvery > 0 and sent % createEvery == 0 then
    local body = format('{"longURL":"https://www.example.com/new/%d/a-title-of-the-usual-length?utm_source=newsletter"}', sent)
    return format(create, #body, body)
  end
  return format("GET /c%06x%s", pick(), tails[random(#tails)])
end

function done(summary)
  local e = summary.errors
  io.write(format("\nresult %d %d\n", summary.requests, e.connect + e.read + e.write + e.status + e.timeout))
end

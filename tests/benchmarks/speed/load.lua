-- Sends one body, with each credential in turn, and counts the replies that are exactly the expected one.
local threads = {}

local function read(name)
  return assert(io.open(name)):read("*a")
end

function setup(thread)
  table.insert(threads, thread)
end

-- Its argument is how many credentials to pass over.
function init(arguments)
  expected, correct, requests, sent = read("expected"), 0, {}, tonumber(arguments[1])
  local body = read("body")
  for credential in io.lines("credentials") do
    wrk.headers["authorization"] = "Bearer " .. credential
    table.insert(requests, wrk.format("POST", nil, nil, body))
  end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function response(_, _, body)
  if body == expected then
    correct = correct + 1
  end
end

function done(summary, latency)
  print(threads[1]:get("correct"), summary.requests, summary.duration, latency:percentile(50), latency:percentile(99))
end

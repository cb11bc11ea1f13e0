-- The files in this folder are joined into one script, this one first. Redis lets nothing
-- interrupt a script, so each op is one atomic change. `connection.py` puts the constants
-- VERSION, QUEUES, RQ and BUCKETS in front.
--
-- ARGV is an op's name, its arguments as JSON, and then the fields and values of the hash that
-- it is to write, if any, which are binary.
--
-- Every op may safely run twice: a client that lost the reply sends it again.

-- The table that an op is in says when Redis will run it.
local reads = {}  -- always, even with a full disk; it cannot write
local ops = {}    -- even when Redis's memory is full
local adds = {}   -- only while there is room
local call = redis.call

-- The server's clock, so that hosts need not agree on the time.
local clock = call('TIME')
local now = clock[1] + clock[2] / 1e6

local function key(...)
  return 'dm:' .. table.concat({...}, ':')
end

local LEASES = key('leases')      -- running job -> when its worker counts as lost
local WEBHOOKS = key('webhooks')  -- finished job -> when to call its webhook next
local STATS = key('stats')        -- counters, and the times of recurring work

-- The most records that one op handles, so that other clients never wait long.
local BATCH = 500

local function load(name)
  local fields, record = call('HGETALL', name), {}
  for i = 1, #fields, 2 do record[fields[i]] = fields[i + 1] end
  return record.owner and record
end

-- Another owner's record looks the same as none.
local function load_owned(kind, id, owner)
  local record = load(key(kind, id))
  return record and record.owner == owner and record
end

local function save(name, record)
  local fields = {}
  for field, value in pairs(record) do
    table.insert(fields, field)
    table.insert(fields, value)
  end
  call('HSET', name, unpack(fields))
end

-- Only the version that wrote such a record knows how to change or erase it.
local function is_newer(record)
  return (tonumber(record.version) or 1) > VERSION
end

-- The records whose time in a schedule has come, apart from those of a newer version.
local function due(kind, schedule, limit)
  local records = {}
  for _, id in ipairs(call('ZRANGE', schedule, '-inf', now, 'BYSCORE', 'LIMIT', 0, 10 * BATCH)) do
    if #records >= limit then break end
    local record = load(key(kind, id))
    if not record then
      call('ZREM', schedule, id)  -- Somebody deleted it by hand.
    elseif not is_newer(record) then
      table.insert(records, record)
    end
  end
  return records
end

local function reply(value)
  return cjson.encode({value = value or nil})
end

local function refuse(reason)
  return cjson.encode({refused = reason})
end

-- Some servers raise an error for a wrong number of arguments. Others do not check it, and crash
-- if there are too few. So this starts with enough for any command that we use, and goes down.
local function is_allowed(command, name)
  local words = {command, name, name, name, name, name, name}
  while #words > 0 do
    local is_well_formed, allowed = pcall(redis.acl_check_cmd, unpack(words))
    if is_well_formed then return allowed end
    table.remove(words)
  end
  return true
end

-- Which of the given commands this Redis user may not run on our keys and RQ's.
function reads.denied_commands(a)
  local denied = {}
  for _, command in ipairs(a.commands) do
    if not (is_allowed(command, STATS) and is_allowed(command, RQ.entry)) then
      table.insert(denied, command)
    end
  end
  return reply(denied)
end

function reads.may_subscribe(a)
  return reply(redis.acl_check_cmd('SUBSCRIBE', a.channel))
end

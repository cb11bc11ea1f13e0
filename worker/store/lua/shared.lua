-- The files in this folder are joined into one script, this one first. Redis lets nothing
-- interrupt a script, so each entry of `ops` is one atomic change.
--
-- ARGV is an op's name, its arguments as JSON, and then the fields and values of any hashes that
-- it is to write, which are binary. Each hash comes after its length.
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
local STATS = key('stats')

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

local function save(name, fields)
  for field, value in pairs(fields) do call('HSET', name, field, value) end
end

-- The records behind ids in an index. One that somebody deleted by hand must not jam the rest.
local function load_all(kind, index, ids)
  local records = {}
  for _, id in ipairs(ids) do
    local record = load(key(kind, id))
    if record then table.insert(records, record) else call('ZREM', index, id) end
  end
  return records
end

local function due(kind, schedule, limit)
  return load_all(kind, schedule, call('ZRANGE', schedule, '-inf', now, 'BYSCORE', 'LIMIT', 0, limit))
end

local function save_hash_argument(name, position)
  local at = 3
  for _ = 2, position do at = at + 1 + ARGV[at] end
  call('HSET', name, unpack(ARGV, at + 1, at + ARGV[at]))
end

-- A blob is staged with a time to live, which the record that adopts it lifts.
local function attach_blob(blob)
  if call('HLEN', key('blob', blob.id)) < blob.written then return false end
  save_hash_argument(key('blob', blob.id), 1)
  call('PERSIST', key('blob', blob.id))
  return true
end

local function erase_blob(blob_id)
  if blob_id then call('UNLINK', key('blob', blob_id)) end
end

local function reply(value)
  return cjson.encode({value = value or nil})
end

local function refuse(reason)
  return cjson.encode({refused = reason})
end

function ops.discard_blob(a)
  if call('TTL', key('blob', a.id)) >= 0 then erase_blob(a.id) end
  return reply()
end

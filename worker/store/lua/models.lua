-- Named models. Each revision is a small JSON entry that points at a blob of its own.

-- Name -> the entry of its latest revision.
local function latest_revisions(owner)
  return key('models', owner)
end

-- Number -> entry, for all of a model's revisions but the latest.
local function earlier_revisions(owner, name)
  return key('model-revisions', owner, name)
end

-- Format 1 kept one revision, without a number.
local function latest_revision(owner, name)
  local text = call('HGET', latest_revisions(owner), name)
  if not text then return nil end
  local entry = cjson.decode(text)
  entry.revision = entry.revision or 1
  return entry, text
end

-- The entries as JSON text, the latest first and the rest in any order.
local function all_revisions(owner, name)
  local entries = call('HVALS', earlier_revisions(owner, name))
  local _, latest = latest_revision(owner, name)
  if latest then table.insert(entries, 1, latest) end
  return entries
end

function adds.put_model(a)
  local blob = key('blob', a.blob.id)
  local revision = call('HGET', blob, 'revision')
  if revision then return reply(tonumber(revision)) end
  local latest, text = latest_revision(a.owner, a.entry.name)
  if latest and is_newer(latest) then return refuse('newer_version') end
  if not attach_blob(a.blob) then return refuse('blob_lost') end

  if latest then call('HSET', earlier_revisions(a.owner, latest.name), latest.revision, text) end
  a.entry.revision = latest and latest.revision + 1 or 1
  call('HSET', latest_revisions(a.owner), a.entry.name, cjson.encode(a.entry))
  call('HSET', blob, 'revision', a.entry.revision)
  return reply(a.entry.revision)
end

function reads.list_revisions(a)
  return reply(all_revisions(a.owner, a.name))
end

function ops.delete_model(a)
  local latest = latest_revision(a.owner, a.name)
  if not latest then return reply(false) end
  if is_newer(latest) then return refuse('newer_version') end
  for _, entry in ipairs(all_revisions(a.owner, a.name)) do erase_blob(cjson.decode(entry).blob) end
  call('DEL', earlier_revisions(a.owner, a.name))
  call('HDEL', latest_revisions(a.owner), a.name)
  return reply(true)
end

-- Only an earlier revision can go alone.
function ops.delete_revision(a)
  local revisions = earlier_revisions(a.owner, a.name)
  local text = call('HGET', revisions, a.revision)
  if not text then return reply(false) end
  if is_newer(latest_revision(a.owner, a.name)) then return refuse('newer_version') end
  erase_blob(cjson.decode(text).blob)
  call('HDEL', revisions, a.revision)
  return reply(true)
end

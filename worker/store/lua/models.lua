-- Named models: one hash an owner, from the name to a small JSON entry that points at a blob.

local function drop_model(owner, name)
  local entry = call('HGET', key('models', owner), name)
  if entry then erase_blob(cjson.decode(entry).blob) end
  return entry ~= false
end

function adds.put_model(a)
  if not attach_blob(a.blob) then return refuse('blob_lost') end
  if call('HGET', key('models', a.owner), a.name) == a.entry then return reply(false) end
  local replaced = drop_model(a.owner, a.name)
  call('HSET', key('models', a.owner), a.name, a.entry)
  return reply(replaced)
end

function ops.delete_model(a)
  local found = drop_model(a.owner, a.name)
  call('HDEL', key('models', a.owner), a.name)
  return reply(found)
end

-- Datasets, and the jobs that keep them alive.

local function expire_dataset_at(id, time)
  call('HSET', key('dataset', id), 'expires_at', time)
  call('ZADD', key('expiry', 'datasets'), time, id)
end

local function keep_dataset_until(id, time)
  if tonumber(call('HGET', key('dataset', id), 'expires_at')) < time then
    expire_dataset_at(id, time)
  end
end

local function erase_dataset_if_unused(id)
  if call('EXISTS', key('dataset-jobs', id)) == 1 then return false end
  erase_blob(call('HGET', key('dataset', id), 'blob'))
  call('DEL', key('dataset', id))
  call('ZREM', key('expiry', 'datasets'), id)
  return true
end

function adds.add_dataset(a)
  local id = a.record.id
  if not attach_blob(a.blob) then return refuse('blob_lost') end
  a.record.created_at = now
  save(key('dataset', id), a.record)
  expire_dataset_at(id, now + a.retention)
  return reply(load(key('dataset', id)))
end

function reads.get_dataset(a)
  return reply(load_owned('dataset', a.id, a.owner))
end

function ops.delete_dataset(a)
  if not load_owned('dataset', a.id, a.owner) then return reply(false) end
  if not erase_dataset_if_unused(a.id) then return refuse('dataset_in_use') end
  return reply(true)
end

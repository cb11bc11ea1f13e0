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
  local blob, idempotency_key = unpack(call('HMGET', key('dataset', id), 'blob', 'idempotency_key'))
  erase_blob(blob)
  if idempotency_key then call('DEL', key('dataset-idempotency', idempotency_key)) end
  call('DEL', key('dataset', id))
  call('ZREM', key('expiry', 'datasets'), id)
  return true
end

-- The reply to an upload that was made before, or nothing if it is new.
local function replay_dataset(upload)
  if not upload.idempotency_key then return nil end
  local id = call('GET', key('dataset-idempotency', upload.idempotency_key))
  local dataset = id and load(key('dataset', id))
  if not dataset then return nil end
  if dataset.fingerprint ~= upload.fingerprint then return refuse('idempotency_mismatch') end
  return reply(dataset)
end

function reads.replay_dataset(a)
  return replay_dataset(a) or reply()
end

function adds.add_dataset(a)
  local id, idempotency_key = a.record.id, a.record.idempotency_key
  local replayed = replay_dataset(a.record)
  if replayed then return replayed end
  if not attach_blob(a.blob) then return refuse('blob_lost') end
  a.record.created_at = now
  save(key('dataset', id), a.record)
  if idempotency_key then call('SET', key('dataset-idempotency', idempotency_key), id) end
  expire_dataset_at(id, now + a.retention)
  return reply(load(key('dataset', id)))
end

function reads.get_dataset(a)
  return reply(load_owned('dataset', a.id, a.owner))
end

-- One step through everybody's datasets, since format 1 keeps no list for each owner.
function reads.scan_datasets(a)
  local cursor, found = unpack(call('ZSCAN', key('expiry', 'datasets'), a.cursor, 'COUNT', BATCH))
  local datasets = {}
  for i = 1, #found, 2 do
    if call('HGET', key('dataset', found[i]), 'owner') == a.owner then
      table.insert(datasets, load(key('dataset', found[i])))
    end
  end
  return reply({datasets = datasets, cursor = cursor})
end

function ops.delete_dataset(a)
  if not load_owned('dataset', a.id, a.owner) then return reply(false) end
  if not erase_dataset_if_unused(a.id) then return refuse('dataset_in_use') end
  return reply(true)
end

-- A job's life as its owner sees it: submit, read, cancel, delete.

local FINAL = {succeeded = true, failed = true, canceled = true}

-- Most waiting requests care only for the end, and are spared the rest.
local function announce(job, ended)
  call('PUBLISH', key('events'), (ended and 'ended:' or 'changed:') .. job.id)
end

local function listing(owner, status)
  return key('jobs', status or 'all', owner)
end

local function set_status(job, status)
  if job.status then call('ZREM', listing(job.owner, job.status), job.id) end
  call('ZADD', listing(job.owner, status), job.created_at, job.id)
  call('HSET', key('job', job.id), 'status', status)
  job.status = status
  announce(job, FINAL[status])
end

local function observe(name, queue, seconds, buckets)
  local bucket = '+Inf'
  for _, bound in ipairs(buckets) do
    if seconds <= tonumber(bound) then bucket = bound break end
  end
  call('HINCRBY', STATS, table.concat({name, queue, bucket}, ':'), 1)
  call('HINCRBYFLOAT', STATS, table.concat({name, queue, 'sum'}, ':'), math.max(seconds, 0))
end

-- Takes the job out of RQ's hands and its worker's. Without the token no attempt can write.
local function withdraw(job)
  if job.status == 'queued' then
    call('LREM', job.rq_queue, 1, job.id)
    call('LREM', job.rq_taken, 1, job.id)
  end
  call('DEL', job.rq_entry)
  call('ZREM', LEASES, job.id)
  call('HDEL', key('job', job.id), 'token')
end

-- The only way into a final status.
local function conclude(job, status, fields)
  withdraw(job)
  fields.finished_at = now
  fields.expires_at = now + job.retention
  save(key('job', job.id), fields)
  call('ZADD', key('expiry', 'jobs'), fields.expires_at, job.id)
  if job.dataset_id then keep_dataset_until(job.dataset_id, fields.expires_at) end
  if job.webhook_tries then call('ZADD', WEBHOOKS, now, job.id) end
  call('HINCRBY', STATS, 'finished:' .. status, 1)
  set_status(job, status)
end

local function erase_job(job)
  withdraw(job)
  erase_blob(job.input)
  erase_blob(job.output)
  if job.dataset_id then call('SREM', key('dataset-jobs', job.dataset_id), job.id) end
  if job.idempotency_key then call('DEL', key('idempotency', job.idempotency_key)) end
  for _, index in ipairs({
    listing(job.owner), listing(job.owner, job.status), key('expiry', 'jobs'), WEBHOOKS
  }) do
    call('ZREM', index, job.id)
  end
  call('DEL', key('job', job.id))
  announce(job, true)
end

-- The reply to a request that was made before, or nothing if it is new.
local function replay(idempotency_key, fingerprint)
  local id = idempotency_key and call('GET', key('idempotency', idempotency_key))
  local job = id and load(key('job', id))
  if not job then return nil end
  return job.fingerprint == fingerprint and reply(job) or refuse('idempotency_mismatch')
end

function ops.replay(a)
  return replay(a.idempotency_key, a.fingerprint) or reply()
end

-- Takes two hashes: the tail of the job's blob, and RQ's entry for the job.
function adds.submit(a)
  local job = a.record
  local earlier = load(key('job', job.id))
  if earlier then return reply(earlier) end
  local replayed = replay(job.idempotency_key, job.fingerprint)
  if replayed then return replayed end

  local queued = 0
  for _, queue in ipairs(a.queues) do queued = queued + call('LLEN', queue.waiting) end
  if queued >= a.max_queued then return refuse('queue_full') end
  if job.dataset_id and not load_owned('dataset', job.dataset_id, job.owner) then
    return refuse('dataset_gone')
  end
  if not attach_blob(a.blob) then return refuse('blob_lost') end

  job.created_at = now
  job.expires_at = now + job.retention
  save(key('job', job.id), job)
  call('ZADD', listing(job.owner), now, job.id)
  if job.idempotency_key then call('SET', key('idempotency', job.idempotency_key), job.id) end
  if job.dataset_id then
    call('SADD', key('dataset-jobs', job.dataset_id), job.id)
    keep_dataset_until(job.dataset_id, job.expires_at)
  end
  save_hash_argument(job.rq_entry, 2)
  call('RPUSH', job.rq_queue, job.id)
  call('HINCRBY', STATS, 'submitted', 1)
  set_status(job, 'queued')
  return reply(load(key('job', job.id)))
end

function reads.get_job(a)
  return reply(load_owned('job', a.id, a.owner))
end

function ops.list_jobs(a)
  local before = a.before and '(' .. a.before or '+inf'
  local index = listing(a.owner, a.status)
  local ids = call('ZRANGE', index, before, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, a.limit)
  return reply(load_all('job', index, ids))
end

function ops.cancel(a)
  local job = load_owned('job', a.id, a.owner)
  if job and not FINAL[job.status] then conclude(job, 'canceled', {}) end
  return reads.get_job(a)
end

function ops.delete_job(a)
  local job = load_owned('job', a.id, a.owner)
  if job then erase_job(job) end
  return reply(job and true)
end

-- A job's life as its owner sees it: submit, read, cancel, delete.
--
-- The record says what is true of a job. An entry in an RQ queue only tells a worker to look at
-- it. An op that queues a job replies with a description of its entry, which the caller enqueues
-- through RQ. If the caller dies first, a sweep finds the job without an entry.

local FINAL = {succeeded = true, failed = true, canceled = true}
local LONGEST_ANNOUNCED = 16384

local ENTRIES = key('entries')      -- job -> the id of its current RQ entry
local REQUEUE = key('requeue')      -- queued job with no entry in its queue -> when to make one
local POSTPONED = key('postponed')  -- the queued jobs that a worker found it could not run

-- Queued job -> when it was submitted.
local function waiting(queue)
  return key('waiting', queue)
end

-- An owner's queued and running jobs in one queue.
local function unfinished(job)
  return key('unfinished', job.queue, job.owner)
end

local function listing(owner, status)
  return key('jobs', status or 'all', owner)
end

-- Most waiting requests care only for the end, and are spared the rest. A Redis user may lack
-- the right to publish, which must not stop an op half way: the API then polls.
-- The record of a job that has ended comes along, if it is short, to spare each request a read.
local function announce(job, ended)
  local message = (ended and 'ended:' or 'changed:') .. job.id
  local record = ended and load(key('job', job.id))
  local text = record and cjson.encode(record)
  if text and #text <= LONGEST_ANNOUNCED then message = message .. ' ' .. text end
  redis.pcall('PUBLISH', key('events'), message)
end

local function leave_queue(job)
  call('ZREM', waiting(job.queue), job.id)
  call('ZREM', REQUEUE, job.id)
  call('SREM', POSTPONED, job.id)
end

local function set_status(job, status)
  if job.status == 'queued' then leave_queue(job) end
  if job.status then call('ZREM', listing(job.owner, job.status), job.id) end
  call('ZADD', listing(job.owner, status), job.created_at, job.id)
  call('HSET', key('job', job.id), 'status', status)
  -- Nobody can be waiting for a new job yet.
  if job.status then announce(job, FINAL[status]) end
  job.status = status
end

local function observe(name, queue, seconds)
  local bucket = '+Inf'
  for _, bound in ipairs(BUCKETS) do
    if seconds <= tonumber(bound) then bucket = bound break end
  end
  call('HINCRBY', STATS, table.concat({name, queue, bucket}, ':'), 1)
  call('HINCRBYFLOAT', STATS, table.concat({name, queue, 'sum'}, ':'), math.max(seconds, 0))
end

-- An owner's only job in a queue goes ahead of another owner's backlog.
local function goes_first(job)
  local oldest = call('ZRANGE', waiting(job.queue), 0, 0)[1]
  if not oldest or call('EXISTS', unfinished(job)) == 1 then return false end
  local owner = call('HGET', key('job', oldest), 'owner')
  return owner and call('SCARD', unfinished({queue = job.queue, owner = owner})) > 1
end

-- The first entry has the job's id. Later ones differ, so that a worker that is still busy with
-- an earlier entry cannot change what RQ says of the current one.
local function new_entry(job, at_front, id)
  id = id or job.id .. '-' .. call('HINCRBY', STATS, 'requeued', 1)
  local replaces = call('HGET', ENTRIES, job.id) or nil
  call('HSET', ENTRIES, job.id, id)
  call('ZADD', waiting(job.queue), job.created_at, job.id)
  call('SADD', unfinished(job), job.id)
  return {id = id, job_id = job.id, queue = job.queue, at_front = at_front, replaces = replaces}
end

-- The entry for the caller to delete. That of a running job is left to its worker.
local function idle_entry(job)
  return job.status ~= 'running' and call('HGET', ENTRIES, job.id) or nil
end

-- Without the token, no attempt can write.
local function end_attempt(job)
  call('ZREM', LEASES, job.id)
  call('HDEL', key('job', job.id), 'token')
end

-- The only way into a final status.
local function conclude(job, status, fields)
  end_attempt(job)
  call('SREM', unfinished(job), job.id)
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
  leave_queue(job)
  erase_blob(job.input)
  erase_blob(job.output)
  if job.dataset_id then call('SREM', key('dataset-jobs', job.dataset_id), job.id) end
  if job.idempotency_key then call('DEL', key('idempotency', job.idempotency_key)) end
  for _, index in ipairs({
    listing(job.owner), listing(job.owner, job.status), key('expiry', 'jobs'), WEBHOOKS, LEASES
  }) do
    call('ZREM', index, job.id)
  end
  call('SREM', unfinished(job), job.id)
  call('HDEL', ENTRIES, job.id)
  call('DEL', key('job', job.id))
  announce(job, true)
end

local function count_queued()
  local count = call('SCARD', POSTPONED)
  for queue in pairs(QUEUES) do count = count + call('ZCARD', waiting(queue)) end
  return count
end

function reads.count_queued()
  return reply(count_queued())
end

-- The reply to a request that was made before, or nothing if it is new.
local function replay(idempotency_key, fingerprint)
  local id = idempotency_key and call('GET', key('idempotency', idempotency_key))
  local job = id and load(key('job', id))
  if not job then return nil end
  return job.fingerprint == fingerprint and reply({job = job}) or refuse('idempotency_mismatch')
end

function reads.replay(a)
  return replay(a.idempotency_key, a.fingerprint) or reply()
end

function adds.submit(a)
  local job = a.record
  local earlier = load(key('job', job.id))
  if earlier then return reply({job = earlier}) end
  local replayed = replay(job.idempotency_key, job.fingerprint)
  if replayed then return replayed end

  if count_queued() >= a.max_queued then return refuse('queue_full') end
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
  call('HINCRBY', STATS, 'submitted', 1)
  set_status(job, 'queued')
  return reply({entry = new_entry(job, goes_first(job), job.id), job = load(key('job', job.id))})
end

function reads.list_jobs(a)
  local before = a.before and '(' .. a.before or '+inf'
  local index, jobs = listing(a.owner, a.status), {}
  while #jobs < a.limit do
    local page = call(
      'ZRANGE', index, before, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, a.limit - #jobs, 'WITHSCORES'
    )
    if #page == 0 then break end
    -- A record that somebody deleted by hand is left out.
    for i = 1, #page, 2 do jobs[#jobs + 1] = load(key('job', page[i])) end
    before = '(' .. page[#page]
  end
  return reply(jobs)
end

function ops.cancel(a)
  local job, entry = load_owned('job', a.id, a.owner), nil
  if not job then return reply() end
  if is_newer(job) then return refuse('newer_version') end
  if not FINAL[job.status] then
    entry = idle_entry(job)
    conclude(job, 'canceled', {})
  end
  return reply({job = load(key('job', job.id)), idle_entry = entry})
end

function ops.delete_job(a)
  local job = load_owned('job', a.id, a.owner)
  if not job then return reply() end
  if is_newer(job) then return refuse('newer_version') end
  local entry = idle_entry(job)
  erase_job(job)
  return reply({id = job.id, idle_entry = entry})
end

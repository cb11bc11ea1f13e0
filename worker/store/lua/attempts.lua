-- A job's life as a worker sees it. Each attempt has a token, and only the token in the job's
-- record may change the job, so a worker that was given up for lost can do no harm.

local function held(a)
  local job = load(key('job', a.id))
  return job and job.token == a.token and job
end

local function requeue(job)
  call('ZREM', LEASES, job.id)
  call('HDEL', key('job', job.id), 'token', 'started_at', 'progress')
  call('LPUSH', job.rq_queue, job.id)
  set_status(job, 'queued')
end

function ops.claim(a)
  local job = load(key('job', a.id))
  if job and job.token == a.token then return reply(job) end
  -- If the id is no longer where RQ moved it, a sweep has put it back in the queue.
  if not job or job.status ~= 'queued' or call('LREM', job.rq_taken, 1, job.id) == 0 then
    return reply()
  end
  if call('HINCRBY', key('job', job.id), 'attempts', 1) == 1 then
    observe('wait', job.queue, now - job.created_at, a.buckets)
  end
  save(key('job', job.id), {token = a.token, seat = a.seat, started_at = now, progress = a.progress})
  call('ZADD', LEASES, now + a.lease, job.id)
  set_status(job, 'running')
  return reply(load(key('job', job.id)))
end

function ops.renew(a)
  local job = held(a)
  if not job then return reply(false) end
  call('ZADD', LEASES, now + a.lease, job.id)
  if job.progress ~= a.progress then
    call('HSET', key('job', job.id), 'progress', a.progress)
    announce(job)
  end
  return reply(true)
end

function ops.finish(a)
  local job = held(a)
  if not job then return reply(false) end
  if a.blob and not attach_blob(a.blob) then return refuse('blob_lost') end
  observe('run', job.queue, now - job.started_at, a.buckets)
  conclude(job, a.status, a.fields)
  return reply(true)
end

function ops.hand_back(a)
  local job = held(a)
  if job then
    call('HINCRBY', key('job', job.id), 'attempts', -1)
    requeue(job)
  end
  return reply(job and true)
end

-- A job's life as a worker sees it. Each attempt has a token, and only the token in the job's
-- record may change the job, so a worker that was given up for lost can do no harm.

-- How long a job that one worker cannot run stays out of the queue before the next one tries.
local POSTPONE_SECONDS = 5

local function held(a)
  local job = load(key('job', a.id))
  return job and job.token == a.token and job
end

-- A queue counts as stalled when jobs wait in it and this has not been called for a while.
local function note_activity(queue)
  call('HSET', STATS, 'active_at:' .. queue, now)
end

local function return_to_queue(job)
  end_attempt(job)
  call('HDEL', key('job', job.id), 'started_at', 'progress')
  set_status(job, 'queued')
end

-- As if the attempt had never begun. The worker deletes its own entry.
local function undo_attempt(job)
  call('HINCRBY', key('job', job.id), 'attempts', -1)
  call('HDEL', ENTRIES, job.id)
  return_to_queue(job)
end

-- Leaves the record as it is. Returns whether this is the first time.
local function postpone(job)
  call('ZREM', waiting(job.queue), job.id)
  call('HDEL', ENTRIES, job.id)
  call('ZADD', REQUEUE, now + POSTPONE_SECONDS, job.id)
  return call('SADD', POSTPONED, job.id) == 1
end

local function has_unknown_option(job, known)
  local is_json, options = pcall(cjson.decode, job.options)
  if not is_json or type(options) ~= 'table' then return true end
  for name in pairs(options) do
    if not known[name] then return true end
  end
  return false
end

function ops.claim(a)
  local job = load(key('job', a.id))
  if job and job.token == a.token then return reply({job = job}) end
  if not job or job.status ~= 'queued' or job.queue ~= a.queue then return reply({}) end
  note_activity(job.queue)
  if is_newer(job) or has_unknown_option(job, a.known_options) then
    return reply({newly_postponed = postpone(job)})
  end

  -- Any of the job's entries may start it. A sweep may have made another for a slow worker.
  local other = call('HGET', ENTRIES, job.id)
  call('HSET', ENTRIES, job.id, a.entry)
  if call('HINCRBY', key('job', job.id), 'attempts', 1) == 1 then
    observe('wait', job.queue, now - job.created_at)
  end
  save(key('job', job.id), {
    token = a.token, worker_slot = a.worker_slot, started_at = now, progress = a.progress
  })
  call('ZADD', LEASES, now + a.lease, job.id)
  set_status(job, 'running')
  return reply({job = load(key('job', job.id)), idle_entry = other ~= a.entry and other or nil})
end

-- Replies with the numbers of jobs that wait behind this one, if the attempt still counts.
function ops.renew(a)
  local job = held(a)
  if not job then return reply() end
  call('ZADD', LEASES, now + a.lease, job.id)
  note_activity(job.queue)
  if job.progress ~= a.progress then
    call('HSET', key('job', job.id), 'progress', a.progress)
    call('HDEL', STATS, 'cannot_load_until:' .. job.queue)
    announce(job)
  end
  local behind, own = call('ZCARD', waiting(job.queue)), call('SCARD', unfinished(job)) - 1
  return reply({jobs = behind, of_other_owners = math.max(behind - own, 0)})
end

function ops.finish(a)
  local job = load(key('job', a.id))
  if job and job.finished_by == a.token then return reply(true) end
  if not job or job.token ~= a.token then return reply(false) end
  if a.blob and not attach_blob(a.blob) then return refuse('blob_lost') end
  observe('run', job.queue, now - job.started_at)
  call('HDEL', STATS, 'cannot_load_until:' .. job.queue)
  a.fields.finished_by = a.token
  conclude(job, a.status, a.fields)
  return reply(true)
end

function ops.hand_back(a)
  local job = held(a)
  if not job then return reply() end
  undo_attempt(job)
  return reply(new_entry(job, true))
end

function ops.move(a)
  local job = held(a)
  if not job then return reply() end
  undo_attempt(job)
  call('SREM', unfinished(job), job.id)
  job.queue = a.queue
  call('HSET', key('job', job.id), 'queue', job.queue)
  if call('EXISTS', waiting(job.queue)) == 0 then note_activity(job.queue) end
  call('HINCRBY', STATS, 'moved', 1)
  return reply(new_entry(job, goes_first(job)))
end

function ops.postpone(a)
  local job = held(a)
  if job then
    undo_attempt(job)
    postpone(job)
    if a.stall_seconds then
      local stalled_until = now + 2 * (POSTPONE_SECONDS + a.stall_seconds)
      call('HSET', STATS, 'cannot_load_until:' .. job.queue, stalled_until)
    end
  end
  return reply()
end

-- What no request asks for: lost workers, expiry, webhooks that are due, and counts.

local BATCH = 500

local function recover(jobs, a)
  local lost = {}
  for i, job in ipairs(jobs) do
    lost[i] = job.id
    call('HINCRBY', STATS, 'lost', 1)
    if tonumber(job.attempts) < a.max_attempts then
      requeue(job)
    else
      conclude(job, 'failed', {error = a.error})
    end
  end
  return lost
end

-- RQ moves an id to a list of its own as a worker takes it, and the claim removes it from there.
-- A worker may die in between. If it is only slow, its claim fails and it takes the id again.
local function recover_unclaimed_jobs(queue)
  for _, id in ipairs(call('LRANGE', queue.taken, 0, -1)) do
    if call('HGET', key('job', id), 'status') == 'queued' then call('LPUSH', queue.waiting, id) end
  end
  call('DEL', queue.taken)
end

local function expire()
  for _, job in ipairs(due('job', key('expiry', 'jobs'), BATCH)) do erase_job(job) end
  for _, dataset in ipairs(due('dataset', key('expiry', 'datasets'), BATCH)) do
    if not erase_dataset_if_unused(dataset.id) then expire_dataset_at(dataset.id, now + 1) end
  end
end

-- Any process may ask at any time; about one request a second is acted on.
function ops.sweep(a)
  local idle = now - (call('HGET', STATS, 'swept_at') or 0)
  if idle >= 0 and idle < 0.9 then return reply({}) end
  call('HSET', STATS, 'swept_at', now)

  -- After a gap, Redis itself may have been away: let live workers renew before blaming them.
  if idle > a.grace then
    for _, id in ipairs(call('ZRANGE', LEASES, 0, -1)) do
      call('ZADD', LEASES, 'GT', now + a.grace, id)
    end
  end
  for _, queue in ipairs(a.queues) do recover_unclaimed_jobs(queue) end
  expire()
  return reply(recover(due('job', LEASES, BATCH), a))
end

-- A new worker in a seat proves the last one dead, so its lease need not be waited out.
function ops.take_seat(a)
  local orphans = {}
  for _, job in ipairs(load_all('job', LEASES, call('ZRANGE', LEASES, 0, -1))) do
    if job.seat == a.seat then table.insert(orphans, job) end
  end
  return reply(recover(orphans, a))
end

-- Hands out due webhooks, and books each again in case its sender dies.
function ops.take_webhooks(a)
  local jobs = due('job', WEBHOOKS, a.limit)
  for _, job in ipairs(jobs) do
    call('ZADD', WEBHOOKS, now + a.lease, job.id)
    job.webhook_tries = call('HINCRBY', key('job', job.id), 'webhook_tries', 1)
  end
  return reply(jobs)
end

function ops.settle_webhook(a)
  if a.retry_in then
    call('ZADD', WEBHOOKS, 'XX', now + a.retry_in, a.id)
  else
    call('ZREM', WEBHOOKS, a.id)
  end
  call('HINCRBY', STATS, 'webhooks:' .. a.outcome, 1)
  return reply()
end

function reads.census(a)
  local census = {running = call('ZCARD', LEASES), queued = {}, workers = {}, stats = {}}
  for _, queue in ipairs(a.queues) do
    local alive = 0
    for _, worker in ipairs(call('SMEMBERS', queue.workers)) do
      if call('PTTL', worker) > 0 then alive = alive + 1 end
    end
    census.workers[queue.size] = alive
    census.queued[queue.size] = call('LLEN', queue.waiting)
  end
  local stats = call('HGETALL', STATS)
  for i = 1, #stats, 2 do census.stats[stats[i]] = stats[i + 1] end
  return reply(census)
end

-- What no request asks for: lost workers, expiry, webhooks that are due, and counts.

local BATCH = 500

local function recover_lost_jobs(a)
  local lost = due(LEASES, BATCH)
  for _, id in ipairs(lost) do
    local job = load(key('job', id))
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
  for _, id in ipairs(due(key('expiry', 'jobs'), BATCH)) do erase_job(load(key('job', id))) end
  for _, id in ipairs(due(key('expiry', 'datasets'), BATCH)) do
    if not erase_dataset_if_unused(id) then expire_dataset_at(id, now + 1) end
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
  return reply(recover_lost_jobs(a))
end

-- Hands out due webhooks, and books each again in case its sender dies.
function ops.take_webhooks(a)
  local jobs = {}
  for i, id in ipairs(due(WEBHOOKS, a.limit)) do
    call('ZADD', WEBHOOKS, now + a.lease, id)
    call('HINCRBY', key('job', id), 'webhook_tries', 1)
    jobs[i] = load(key('job', id))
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

function ops.census(a)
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

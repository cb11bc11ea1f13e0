-- The state of the whole service, for probes and metrics.

local function queue_status(queue)
  local status = {waiting = call('ZCARD', waiting(queue)), workers = 0}
  for _, worker in ipairs(call('SMEMBERS', QUEUES[queue].workers)) do
    if call('PTTL', worker) > 0 then
      status.workers = status.workers + 1
      local bytes = tonumber(call('HGET', worker, 'max_job_bytes'))
      if bytes then status.max_job_bytes = math.max(bytes, status.max_job_bytes or 0) end
    end
  end
  status.cannot_load = tonumber(call('HGET', STATS, 'cannot_load_until:' .. queue) or 0) > now
  local oldest = call('ZRANGE', waiting(queue), 0, 0, 'WITHSCORES')[2]
  if oldest then
    status.oldest_seconds = now - oldest
    local active_at = call('HGET', STATS, 'active_at:' .. queue) or 0
    status.idle_seconds = math.min(status.oldest_seconds, now - active_at)
  end
  return status
end

-- Whether the owner has no job in the medium or the large queue, and one that it put in the large
-- queue would wait there.
function reads.would_wait_for_others(a)
  for _, queue in ipairs({'medium', 'large'}) do
    if call('EXISTS', unfinished({queue = queue, owner = a.owner})) == 1 then return reply(false) end
  end
  for _, worker in ipairs(call('SMEMBERS', QUEUES.large.workers)) do
    if call('HGET', worker, 'state') == 'idle' then
      return reply(call('EXISTS', waiting('large')) == 1)
    end
  end
  return reply(true)
end

function reads.status()
  local status = {
    running = call('ZCARD', LEASES), postponed = call('SCARD', POSTPONED), queues = {}, stats = {}
  }
  for queue in pairs(QUEUES) do status.queues[queue] = queue_status(queue) end
  local stats = call('HGETALL', STATS)
  for i = 1, #stats, 2 do status.stats[stats[i]] = stats[i + 1] end
  -- An empty table has no JSON type of its own.
  status.stats.submitted = status.stats.submitted or 0
  return reply(status)
end

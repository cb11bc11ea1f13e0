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
  local oldest = call('ZRANGE', waiting(queue), 0, 0, 'WITHSCORES')[2]
  if oldest then
    status.oldest_seconds = now - oldest
    local active_at = call('HGET', STATS, 'active_at:' .. queue) or 0
    status.idle_seconds = math.min(status.oldest_seconds, now - active_at)
  end
  return status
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

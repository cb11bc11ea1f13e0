-- The webhooks that are waiting to be sent.

-- Hands out due webhooks, and schedules each again in case its sender dies.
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

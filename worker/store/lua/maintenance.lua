-- Recurring work that no request asks for: lost workers, lost queue entries and expiry.

-- RQ takes an entry out of its queue a moment before the worker claims the job.
local CLAIM_SECONDS = 1.5
-- A stock RQ worker imports driftmeans in between.
local IMPORT_SECONDS = 60
-- After a pause in the sweeps, live workers get this long to renew their leases.
local GRACE_SECONDS = 3

-- What the caller has to log, and to do through RQ.
local function new_findings()
  return {lost_jobs = {}, new_entries = {}, failed_entries = {}, idle_entries = {}}
end

local function take_from_lost_worker(job, a, found)
  table.insert(found.lost_jobs, job.id)
  call('HINCRBY', STATS, 'lost', 1)
  if tonumber(job.attempts) < a.max_attempts then
    return_to_queue(job)
    table.insert(found.new_entries, new_entry(job, true))
  else
    table.insert(found.failed_entries, call('HGET', ENTRIES, job.id) or job.id)
    conclude(job, 'failed', {error = a.error})
  end
end

local function is_in_queue(id, queue)
  local entry = call('HGET', ENTRIES, id)
  return entry and call('LPOS', QUEUES[queue].entries, entry)
end

local function is_with_live_worker(id)
  local entry = call('HGET', ENTRIES, id) or id
  local status, worker = unpack(call('HMGET', RQ.entry .. entry, 'status', 'worker_name'))
  return status == 'started' and call('EXISTS', RQ.worker .. (worker or '')) == 1
end

-- Only the oldest jobs are looked at. A later one is not late until it is among them.
local function note_missing_entries(queue)
  local front = {}
  for _, entry in ipairs(call('LRANGE', QUEUES[queue].entries, 0, 2 * BATCH)) do
    front[entry] = true
  end
  local ids = call('ZRANGE', waiting(queue), 0, BATCH - 1)
  if #ids == 0 then return end
  for i, entry in ipairs(call('HMGET', ENTRIES, unpack(ids))) do
    if not front[entry] then call('ZADD', REQUEUE, 'NX', now + CLAIM_SECONDS, ids[i]) end
  end
end

local function replace_missing_entries(found)
  local schedule = call('ZRANGE', REQUEUE, '-inf', now, 'BYSCORE', 'LIMIT', 0, BATCH, 'WITHSCORES')
  for i = 1, #schedule, 2 do
    local id, overdue = schedule[i], now - schedule[i + 1]
    local job = load(key('job', id))
    if not job or job.status ~= 'queued' then
      for queue in pairs(QUEUES) do leave_queue({id = id, queue = queue}) end
    elseif not QUEUES[job.queue] or is_in_queue(id, job.queue) then
      call('ZREM', REQUEUE, id)
    elseif overdue > IMPORT_SECONDS or not is_with_live_worker(id) then
      call('ZREM', REQUEUE, id)
      table.insert(found.new_entries, new_entry(job, call('SISMEMBER', POSTPONED, id) == 0))
    end
  end
end

local function expire(found)
  for _, job in ipairs(due('job', key('expiry', 'jobs'), BATCH)) do
    found.idle_entries[#found.idle_entries + 1] = idle_entry(job)
    erase_job(job)
  end
  for _, dataset in ipairs(due('dataset', key('expiry', 'datasets'), BATCH)) do
    if not erase_dataset_if_unused(dataset.id) then expire_dataset_at(dataset.id, now + 1) end
  end
end

-- Any process may ask at any time. About one request a second is acted on, for each version.
function ops.sweep(a)
  local found, last = new_findings(), 'swept_at:' .. VERSION
  local idle = now - (call('HGET', STATS, last) or 0)
  if idle >= 0 and idle < 0.9 then return reply(found) end
  call('HSET', STATS, last, now)

  -- Redis itself may have been away, which is not the workers' fault.
  if idle > GRACE_SECONDS then
    for _, id in ipairs(call('ZRANGE', LEASES, 0, -1)) do
      call('ZADD', LEASES, 'GT', now + GRACE_SECONDS, id)
    end
  end
  replace_missing_entries(found)
  for queue in pairs(QUEUES) do note_missing_entries(queue) end
  for _, job in ipairs(due('job', LEASES, BATCH)) do take_from_lost_worker(job, a, found) end
  expire(found)
  return reply(found)
end

-- A new worker in a slot proves the last one dead, so its lease need not be waited out.
function ops.recover_slot(a)
  local found = new_findings()
  for _, id in ipairs(call('ZRANGE', LEASES, 0, -1)) do
    local job = load(key('job', id))
    if job and job.worker_slot == a.worker_slot and not is_newer(job) then
      take_from_lost_worker(job, a, found)
    end
  end
  return reply(found)
end

-- Format 1 had no list of waiting jobs, and its entries name a function that has since moved.
function ops.requeue_format_1(a)
  local found = new_findings()
  for _, id in ipairs(a.ids) do
    local job = load(key('job', id))
    local is_known = call('HEXISTS', ENTRIES, id) == 1 or call('ZSCORE', REQUEUE, id)
    if job and job.status == 'queued' and job.version == '1' and not is_known then
      call('HSET', ENTRIES, id, id)
      table.insert(found.new_entries, new_entry(job, false))
    end
  end
  return reply(found)
end

-- Redis's log no longer holds the first `erased` blobs that were erased.
function ops.note_purge(a)
  call('HSET', STATS, 'purged', a.erased)
  return reply()
end

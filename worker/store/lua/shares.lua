-- Share links. They are one field of the job's record, and so are erased with it: JSON from each
-- link's digest to the time when it expires.

local function live_shares(job)
  local live, count = {}, 0
  for digest, expires_at in pairs(cjson.decode(job.shares or '{}')) do
    if expires_at > now then live[digest], count = expires_at, count + 1 end
  end
  return live, count
end

-- Replies with the time when the link expires, which is never after the job does.
function adds.share_job(a)
  local job = load_owned('job', a.id, a.owner)
  if not job then return reply() end
  if is_newer(job) then return refuse('newer_version') end
  local live, count = live_shares(job)
  if not live[a.digest] then
    if count >= a.most then return reply({too_many = true}) end
    live[a.digest] = math.min(math.ceil(now + a.seconds), math.floor(job.expires_at))
    call('HSET', key('job', job.id), 'shares', cjson.encode(live))
  end
  return reply({expires_at = live[a.digest]})
end

function ops.revoke_shares(a)
  local job = load_owned('job', a.id, a.owner)
  if not job then return reply() end
  if is_newer(job) then return refuse('newer_version') end
  call('HDEL', key('job', job.id), 'shares')
  return reply(true)
end

function reads.share_owner(a)
  local job = load(key('job', a.id))
  return reply(job and live_shares(job)[a.digest] and job.owner)
end

-- What an owner calls a job and its clusters. A job starts with the name and tags in its options,
-- and the record's own `name` and `tags` replace those.

local function is_wanted(id, wanted)
  local options, name, tags = unpack(call('HMGET', key('job', id), 'options', 'name', 'tags'))
  if not options then return false end
  options = cjson.decode(options)
  if wanted.name and wanted.name ~= (name or options.name) then return false end
  tags = tags and cjson.decode(tags) or options.tags
  local has = {}
  for _, tag in ipairs(type(tags) == 'table' and tags or {}) do has[tag] = true end
  for _, tag in ipairs(wanted.tags) do
    if not has[tag] then return false end
  end
  return true
end

-- Looks through one batch of jobs. `before` in the reply is where to go on, if more may follow.
function reads.find_jobs(a)
  local before, jobs = a.before and '(' .. a.before or '+inf', {}
  local page = call(
    'ZRANGE', listing(a.owner, a.status), before, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, BATCH,
    'WITHSCORES'
  )
  for i = 1, #page, 2 do
    if is_wanted(page[i], a) then table.insert(jobs, load(key('job', page[i]))) end
    if #jobs == a.limit then break end
  end
  return reply({jobs = jobs, before = #page == 2 * BATCH and page[#page] or nil})
end

-- Changes nothing if the clusters' names are no longer those that the caller worked from.
function ops.rename_job(a)
  local job = load_owned('job', a.id, a.owner)
  if not job then return reply() end
  if is_newer(job) then return refuse('newer_version') end
  if a.fields.cluster_names and (job.cluster_names or '{}') ~= a.earlier_cluster_names then
    return reply({job = job, is_stale = true})
  end
  if next(a.fields) then save(key('job', job.id), a.fields) end
  announce(job, false)
  return reply({job = load(key('job', job.id))})
end

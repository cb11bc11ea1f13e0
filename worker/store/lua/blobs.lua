-- Blobs, as described in `blobs.py`. A blob is first staged, which means that it goes away by
-- itself, and then attached to a record in the op that writes the record.

-- Folder in the file storage -> when to delete it. That of an attached blob is kept for ever.
local FOLDERS = key('folders')
local STORE_ID = key('store-id')

local function is_kept(folder)
  local delete_at = call('ZSCORE', FOLDERS, folder)
  return delete_at and (delete_at == 'inf' or tonumber(delete_at) > now)
end

-- Writes the blob's last fields, from ARGV. Fails if any of what was staged has gone.
local function attach_blob(blob)
  local name = key('blob', blob.id)
  if call('HLEN', name) < blob.written then return false end
  if blob.folder then
    if not is_kept(blob.folder) then return false end
    call('ZADD', FOLDERS, '+inf', blob.folder)
    call('HSET', name, 'folder', blob.folder)
  end
  if #ARGV > 2 then call('HSET', name, unpack(ARGV, 3)) end
  call('PERSIST', name)
  return true
end

local function erase_blob(blob_id)
  if not blob_id then return end
  local folder = call('HGET', key('blob', blob_id), 'folder')
  if folder then call('ZADD', FOLDERS, 0, folder) end
  call('UNLINK', key('blob', blob_id))
  call('HINCRBY', STATS, 'erased', 1)
end

-- Every folder lies under the id of this Redis's data. So a new, empty Redis never takes the
-- files of another for leftovers.
function ops.stage_folder(a)
  call('SET', STORE_ID, a.id, 'NX')
  local folder = call('GET', STORE_ID) .. '/' .. a.id
  call('ZADD', FOLDERS, now + a.seconds, folder)
  return reply(folder)
end

function ops.keep_staged(a)
  if not is_kept(a.folder) then return refuse('blob_lost') end
  call('ZADD', FOLDERS, now + a.seconds, a.folder)
  call('EXPIRE', key('blob', a.id), a.seconds)
  return reply()
end

function ops.discard_blob(a)
  if call('TTL', key('blob', a.id)) >= 0 then erase_blob(a.id) end
  if a.folder and call('ZSCORE', FOLDERS, a.folder) ~= 'inf' then
    call('ZADD', FOLDERS, 0, a.folder)
  end
  return reply()
end

function reads.folders_to_delete()
  return reply(call('ZRANGE', FOLDERS, '-inf', now, 'BYSCORE', 'LIMIT', 0, BATCH))
end

function ops.forget_folder(a)
  call('ZREM', FOLDERS, a.folder)
  return reply()
end

function reads.store_id()
  return reply(call('GET', STORE_ID))
end

-- Those of the folders that Redis has never heard of, or has forgotten, are to be deleted.
function ops.mark_unknown_folders(a)
  for _, folder in ipairs(a.folders) do call('ZADD', FOLDERS, 'NX', 0, folder) end
  return reply()
end

-- Replaces parts of an attached blob with the files that have been staged for them.
function ops.move_to_files(a)
  local name = key('blob', a.id)
  if call('TTL', name) ~= -1 or call('HEXISTS', name, 'folder') == 1 then return reply(false) end
  if not is_kept(a.folder) then return reply(false) end
  for part, description in pairs(a.parts) do
    for index = 0, call('HGET', name, part) - 1 do call('HDEL', name, part .. ':' .. index) end
    call('HSET', name, part, description)
  end
  call('HSET', name, 'folder', a.folder)
  call('ZADD', FOLDERS, '+inf', a.folder)
  call('HINCRBY', STATS, 'erased', 1)
  return reply(true)
end

/// The Lua scripts by which RedisJournal writes. The first keys of each are the five that
/// redis_journal.hpp lists first, in that order.
///
/// At `maxmemory`, Redis refuses a script's first write if that could take memory, but no later
/// one. These scripts begin with a write that changes nothing, so they go through: results that
/// exist must be stored, and `delete` must work. It is the broker that holds back new work.
#pragma once

#include <string_view>

namespace tunemq::broker {

/// Takes the lease, unless another broker holds it. The argument is a MessagePack map.
///
/// A store that is empty, or has fewer commits than this broker has seen, gets a new id. The epoch
/// is at least the time in milliseconds, so it grows even if the store is rolled back. That is well
/// within 2^53, up to which Lua's numbers are exact.
inline constexpr std::string_view kAcquireScript = R"lua(
local meta_key, lease_key, _, feed_key = unpack(KEYS)
local claim = cmsgpack.unpack(ARGV[1])
local meta = redis.call('HMGET', meta_key, 'format', 'store', 'epoch', 'commits', 'results')
if tonumber(meta[1] or claim.format) > claim.format then return {'format', meta[1]} end
local holder = redis.call('GET', lease_key)
if holder and holder ~= claim.holder then return {'held'} end

local store, commits, results = meta[2], tonumber(meta[4] or 0), tonumber(meta[5] or 0)
if not store or (store == claim.seen_store and commits < claim.seen_commits) then
  store = claim.new_store
end
local time = redis.call('TIME')
local epoch = math.max(tonumber(meta[3] or 0) + 1, time[1] * 1000 + math.floor(time[2] / 1000))
local newest = redis.call('XREVRANGE', feed_key, '+', '-', 'COUNT', 1)[1]
if newest then results = math.max(results, tonumber(string.match(newest[1], '%d+'))) end

redis.call('PERSIST', meta_key)
redis.call('HSET', meta_key, 'format', claim.format, 'store', store, 'commits', commits,
           'epoch', string.format('%d', epoch))
redis.call('SET', lease_key, claim.holder, 'PX', claim.lease)
return {'taken', store, epoch, commits, results}
)lua";

/// Writes one commit, and renews the lease. The argument is a MessagePack map, which names each
/// journal by its number in KEYS.
///
/// Redis does not undo a script that fails, so every check comes before the first write. The feed
/// is written first, because other services can change it and so make that write fail. UNLINK frees
/// a journal on another thread, so that Redis goes on serving. A provisional journal is one whose
/// key expires.
inline constexpr std::string_view kCommitScript = R"lua(
local meta_key, lease_key, summaries_key, feed_key, audit_key = unpack(KEYS, 1, 5)
local request = cmsgpack.unpack(ARGV[1])
local meta = redis.call('HMGET', meta_key, 'store', 'epoch', 'commits')
if meta[1] ~= request.store then return redis.error_reply('the store was wiped or replaced') end
if tonumber(meta[2]) ~= request.epoch then return redis.error_reply('the lease has moved on') end
if tonumber(meta[3]) ~= request.commits then return redis.error_reply('the store was changed') end
local function id(number) return string.format('%d-0', number) end
for _, append in ipairs(request.appends) do
  local last = redis.call('XREVRANGE', KEYS[append.key], '+', '-', 'COUNT', 1)[1]
  append.replaces = append.after == 0 and redis.call('PTTL', KEYS[append.key]) >= 0
  if not append.replaces and (last and last[1] or id(0)) ~= id(append.after) then
    return redis.error_reply(KEYS[append.key] .. ' does not end at event ' .. append.after)
  end
end

redis.call('PERSIST', meta_key)
for index, json in ipairs(request.feed) do
  redis.call('XADD', feed_key, 'MAXLEN', '~', request.feed_length,
             id(request.last_result + index), 'json', json)
end
if request.cut_feed_to then redis.call('XTRIM', feed_key, 'MAXLEN', request.cut_feed_to) end
for _, append in ipairs(request.appends) do
  local key = KEYS[append.key]
  if append.replaces then redis.call('UNLINK', key) end
  for _, batch in ipairs(append.batches) do
    redis.call('XADD', key, id(batch.last), 'z', batch.events)
  end
  if append.life then redis.call('PEXPIRE', key, append.life) else redis.call('PERSIST', key) end
end
for _, record in ipairs(request.audit) do
  redis.call('XADD', audit_key, id(redis.call('XLEN', audit_key) + 1), 'z', record)
end
for experiment, summary in pairs(request.summaries) do
  redis.call('HSET', summaries_key, experiment, summary)
end
for experiment, key in pairs(request.deleted) do
  redis.call('HDEL', summaries_key, experiment)
  redis.call('UNLINK', KEYS[key])
end
local commits = string.format('%d', request.commits + 1)
if #request.feed > 0 then
  redis.call('HSET', meta_key, 'commits', commits,
             'results', string.format('%d', request.last_result + #request.feed))
elseif request.writes then
  redis.call('HSET', meta_key, 'commits', commits)
end
if request.lease then redis.call('SET', lease_key, request.holder, 'PX', request.lease) end
)lua";

/// Gives up the lease, if it still has the epoch that the argument names.
inline constexpr std::string_view kReleaseScript = R"lua(
local meta_key, lease_key = unpack(KEYS)
if redis.call('HGET', meta_key, 'epoch') == ARGV[1] then redis.call('DEL', lease_key) end
)lua";

}  // namespace tunemq::broker

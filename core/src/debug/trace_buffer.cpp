#include "debug/trace_buffer.hpp"

#include <algorithm>
#include <new>
#include <utility>
#include <weft/scheduler/thread_number.hpp>

namespace weft::detail {
namespace {

constexpr std::size_t size_with_name(std::size_t name_size) noexcept {
  return sizeof(TraceEvent) + ((name_size + alignof(TraceEvent) - 1) / alignof(TraceEvent) * alignof(TraceEvent));
}

}  // namespace

void TraceBuffer::record(TraceEvent::Kind kind, const CoroutineInfo& coroutine) noexcept {
  static thread_local const os::ThreadName thread_name = os::name_of_this_thread();
  const bool names_slice = kind <= TraceEvent::Kind::Resumed;
  const std::string_view name = coroutine.name().substr(0, names_slice ? kLongestName : 0);
  const std::size_t size = size_with_name(name.size());
  const Instant now = Clock::now();

  Shard& shard = shards_[this_thread_number() % shards_.size()];
  const std::lock_guard lock(shard.mutex);
  const bool fits = !shard.filling.empty() && shard.filling.front().used + size <= sizeof(Chunk::bytes);
  if (!fits && !replace_chunk(shard, now)) return;
  Chunk& chunk = shard.filling.front();
  std::byte* const place = chunk.bytes.data() + chunk.used;
  new (place) TraceEvent{.time = now,
                         .coroutine = coroutine.id(),
                         .site = coroutine.site(),
                         .thread_name = thread_name,
                         .thread = static_cast<std::uint32_t>(this_thread_number()),
                         .name_size = static_cast<std::uint16_t>(name.size()),
                         .kind = kind};
  name.copy(reinterpret_cast<char*>(place + sizeof(TraceEvent)), name.size());
  chunk.used += size;
  ++chunk.count;
  chunk.latest = std::max(chunk.latest, now);
}

// False, with the new event counted as dropped, if there is no chunk to be had.
bool TraceBuffer::replace_chunk(Shard& shard, Instant now) noexcept {
  const std::lock_guard lock(full_mutex_);
  full_.splice(full_.end(), shard.filling);
  if (chunks_left_ != 0) {
    try {
      shard.filling.emplace_back();
      --chunks_left_;
      return true;
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it makes do with the chunks that it has.
    }
  }
  if (full_.empty()) {
    ++dropped_;
    complete_after_ = std::max(complete_after_, now);
    return false;
  }
  shard.filling.splice(shard.filling.end(), full_, full_.begin());
  Chunk& oldest = shard.filling.front();
  dropped_ += oldest.count;
  complete_after_ = std::max(complete_after_, oldest.latest);
  oldest.used = oldest.count = 0;
  return true;
}

std::vector<TraceBuffer::Entry> TraceBuffer::events() const {
  std::vector<Entry> entries;
  const auto add = [&](const std::list<Chunk>& chunks) {
    for (const Chunk& chunk : chunks) {
      for (std::size_t at = 0; at < chunk.used; at += size_with_name(entries.back().event->name_size)) {
        const auto* event = std::launder(reinterpret_cast<const TraceEvent*>(chunk.bytes.data() + at));
        entries.push_back({.event = event, .order = entries.size()});
      }
    }
  };
  add(full_);
  for (const Shard& shard : shards_) add(shard.filling);
  std::ranges::sort(entries, {}, [](const Entry& entry) { return std::pair(entry.event->time, entry.order); });
  return entries;
}

}  // namespace weft::detail

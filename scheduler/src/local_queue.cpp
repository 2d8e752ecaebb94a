#include <algorithm>
#include <new>
#include <weft/scheduler/local_queue.hpp>
#include <weft/scheduler/local_worker.hpp>
#include <weft/scheduler/object_pool.hpp>
#include <weft/scheduler/prefetch.hpp>

namespace weft::detail {
namespace {

// A shorter line is a path through a fork-join tree, and its oldest task is a large subtree. A longer one is a loop of
// launches, where one steal for each task would cost more than the tasks.
constexpr std::size_t kLongLine = 64;
// Turns are a linked list, which a thief follows one cache miss at a time.
constexpr std::size_t kMostTurnsStolen = 32;
// How much of a line is looked at in one hold of the lock.
constexpr std::size_t kMostScanned = 1024;
constexpr std::uint32_t kYieldsBeforeSibling = 8;
// A job with a small block.
constexpr std::size_t kUsualTaskBytes = 3 * kCacheLine;

}  // namespace

/// A line that has been set aside. Running it makes it the line of this thread's worker, and runs its newest task.
class LocalQueue::SavedLine final : public Runnable, public Pooled {
 public:
  void run() noexcept override {
    Runnable* const task = LocalWorker::current()->queue().resume(line);
    delete this;
    task->run_on_worker();
  }

  Line line;

 private:
  void unbias(Bias& bias) noexcept override {
    for (const Entry* each = line.end() - std::min(line.size(), kLongLine); each != line.end(); ++each) {
      Access<Runnable>::unbias(*each->task(), bias);
    }
  }
};

// Leaves the line empty, unless the result is null.
Runnable* LocalQueue::try_pack(Line& line) noexcept {
  const Entry newest = line.newest();
  if (!newest) return nullptr;
  if (line.size() == 1 && !line.is_counted()) {
    line.drop_newest();
    return newest.task();
  }
  try {
    auto* saved = new SavedLine;
    saved->line.swap(line);
    return saved;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

Line* LocalQueue::line_in(Runnable& task) noexcept {
  auto* saved = dynamic_cast<SavedLine*>(&task);
  return saved != nullptr ? &saved->line : nullptr;
}

void LocalQueue::free_saved_line(Runnable& task) noexcept { delete static_cast<SavedLine*>(&task); }

// With no memory to set the present line aside, the saved one goes on top of it.
Runnable* LocalQueue::resume(Line& line) noexcept {
  Runnable* const task = line.newest().task();
  line.drop_newest();
  as_owner([&] {
    if (Runnable* present = remove_line()) add_turn(*present, true);
    if (line_.size() == 0) return line_.swap(line);
    for (const Entry entry : line) push_held(entry);
  });
  LocalWorker::current()->signal_spare_tasks();
  return task;
}

void LocalQueue::push_when_full(Entry entry) noexcept {
  if (!line_.push(entry)) add_turn(*entry.task(), true);
}

Runnable* LocalQueue::remove_line() noexcept {
  removed_ += line_.size();
  Runnable* const task = try_pack(line_);
  removed_ -= line_.size();
  return task;
}

void LocalQueue::remove_independent(std::size_t newest_kept, Line& out) noexcept {
  if (line_.size() <= newest_kept) return;
  line_.offer(std::min(line_.size() - newest_kept, kMostScanned),
              [&](Entry entry) { return entry.is_independent() && out.push(entry); });
  removed_ += out.size();
}

void LocalQueue::add_first_turn(Line& line) noexcept {
  if (Runnable* task = try_pack(line)) add_turn(*task, true);
  for (const Entry entry : line) add_turn(*entry.task(), true);
}

Entry LocalQueue::remove_oldest() noexcept {
  ++removed_;
  return line_.pop_oldest();
}

Runnable* LocalQueue::pop_turn() noexcept {
  return as_owner([this] {
    line_.close();
    return remove_turn();
  });
}

void LocalQueue::push_turn(Runnable& task) noexcept {
  as_owner([&] { add_turn(task, false); });
}

void LocalQueue::set_aside(bool first) noexcept {
  as_owner([&] {
    empty_slot_into_line();
    if (Runnable* line = remove_line()) add_turn(*line, first);
  });
}

// A tree that yields in each call would unfold breadth first if siblings went before a task that yields. So a part of a
// computation does only if that task keeps yielding. Independent work does at once, unless the worker is crowded and
// the line may be a tree's.
bool LocalQueue::line_goes_first(const Runnable& task, bool is_crowded) noexcept {
  const Entry newest = line_.newest();
  if (!newest) return false;
  if (newest.is_independent() && (!is_crowded || line_.size() >= kLongLine)) return true;
  return line_.count_yield(task) > kYieldsBeforeSibling;
}

void LocalQueue::add_turn_with_line(Runnable& task) noexcept {
  push_held(Entry(task, false));
  if (Runnable* line = remove_line()) add_turn(*line, false);
}

bool LocalQueue::promote_independent(std::atomic_size_t& lines, bool newest_waits) noexcept {
  return as_owner([&] {
    Line promoted;
    remove_independent(newest_waits || has_slot_task() ? 0 : 1, promoted);
    if (promoted.size() == 0) return false;
    promoted.count_in(lines);
    add_first_turn(promoted);
    return true;
  });
}

bool LocalQueue::promote_oldest(std::atomic_size_t& lines, bool newest_waits) noexcept {
  return as_owner([&] {
    Line promoted;
    if (line_.size() <= (newest_waits || has_slot_task() ? 0 : 1) || !promoted.push(*line_.begin())) return false;
    remove_oldest();
    promoted.count_in(lines);
    add_first_turn(promoted);
    return true;
  });
}

std::size_t LocalQueue::mark() noexcept {
  return as_owner([this] {
    empty_slot_into_line();
    return removed_ + line_.size();
  });
}

Runnable* LocalQueue::pop_since(std::size_t mark) noexcept {
  return as_owner([=, this] { return removed_ + line_.size() > mark ? pop_held() : take_slot(); });
}

void LocalQueue::unbias(Runnable& task) noexcept {
  as_owner([&] { Access<Runnable>::unbias(task, bias_); });
}

void LocalQueue::steal(Loot& loot, bool slot_too) noexcept {
  locked([&] {
    loot.are_turns = !turns_.empty();
    const std::size_t size = line_.size();
    if (loot.are_turns) {
      const std::size_t count = std::min((turn_count() + 1) / 2, kMostTurnsStolen);
      while (loot.count != count) loot.entries[loot.count++] = Entry(*remove_turn(), true);
    } else if (size != 0) {
      const std::size_t count = size < kLongLine ? 1 : std::min(size / 2, loot.entries.size());
      while (loot.count != count) {
        loot.entries[loot.count] = remove_oldest();
        prefetch_to_write(loot.entries[loot.count++].task(), kUsualTaskBytes);
      }
    } else if (Runnable* task = slot_too ? take_slot() : nullptr) {
      loot.entries[loot.count++] = Entry(*task, true);
    }
    for (std::size_t i = 0; i != loot.count; ++i) Access<Runnable>::unbias(*loot.entries[i].task(), bias_);
  });
}

void LocalQueue::join(TaskQueue<Runnable>& tasks) noexcept {
  locked([&] {
    if (empty()) return;
    TaskQueue<Runnable> reversed;
    while (Runnable* task = tasks.pop()) reversed.push_front(*task);
    while (Runnable* task = reversed.pop()) add_turn(*task, true);
  });
}

void LocalQueue::close_line_if_empty() noexcept {
  locked([this] {
    if (line_.size() == 0) line_.close();
  });
}

void LocalQueue::take(Share share, TaskQueue<Runnable>& out, std::atomic_size_t* lines) noexcept {
  locked([&] {
    const auto give = [&](Runnable* task) {
      if (task == nullptr) return false;
      Access<Runnable>::unbias(*task, bias_);
      out.push(*task);
      return true;
    };
    give(take_slot());
    if (share == Share::Slot) return;
    if (share == Share::All) {
      const bool has_parted = give(remove_line());
      while (line_.size() != 0) give(remove_oldest().task());
      line_.close();
      if (has_parted && lines != nullptr) line_.count_in(*lines);
    } else {
      Line independent;
      remove_independent(0, independent);
      add_first_turn(independent);
    }
    while (give(remove_turn())) {
    }
  });
}

}  // namespace weft::detail

#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <weft/scheduler/bias.hpp>
#include <weft/scheduler/line.hpp>

namespace weft::detail {

/// A worker's own tasks, all under its Bias:
///
///   the slot    the task that it woke last, which runs next;
///   the line    the work that it is running, depth first;
///   the turns   lines that it has set aside and tasks that have yielded, first in first out. Each is one Runnable.
///
/// No operation can fail: with no memory for the line, a task joins the turns. The atomics are relaxed, and are read
/// with no lock only as hints.
class LocalQueue {
 public:
  /// What a thief has taken.
  struct Loot {
    std::array<Entry, 128> entries;  ///< Oldest first.
    std::size_t count = 0;
    bool are_turns = false;
  };

  /// May throw std::bad_alloc.
  LocalQueue() : bias_(Bias::take()) {}
  LocalQueue(const LocalQueue&) = delete;
  LocalQueue& operator=(const LocalQueue&) = delete;
  ~LocalQueue() { bias_.give_back(); }

  Bias& bias() const noexcept { return bias_; }

  // For its worker.

  WEFT_ALWAYS_INLINE void push(Entry entry) noexcept {
    as_owner([=, this] { push_held(entry); });
  }

  /// True if that moves an earlier task from the slot to the line.
  WEFT_ALWAYS_INLINE bool put_in_slot(Runnable& task) noexcept {
    return as_owner([this, woken = &task] {
      const bool displaces = empty_slot_into_line();
      slot_.store(woken, std::memory_order_relaxed);
      return displaces;
    });
  }

  /// The slot's task, or the line's newest, or null.
  WEFT_ALWAYS_INLINE Runnable* pop() noexcept {
    return as_owner([this] { return pop_held(); });
  }

  /// If `task` is what pop() would give, calls `use()` under the lock, and removes the task if that returns true.
  template <class Use>
  WEFT_ALWAYS_INLINE bool take_back(const Runnable& task, Use use) noexcept {
    return as_owner([this, wanted = &task, use] {
      if (line_.newest().task() != wanted || has_slot_task()) [[unlikely]] {
        return false;
      }
      if (use()) line_.drop_newest();
      return true;
    });
  }

  /// With the slot and the line empty: the first of the turns, or null.
  Runnable* pop_turn() noexcept;
  void push_turn(Runnable& task) noexcept;

  /// Makes the slot and the line the last of the turns, or the first.
  void set_aside(bool first) noexcept;

  /// Queues a task that yields: behind the turns, and with its line unless that goes first. Returns the next task if
  /// that is one of these, else null. With `to_others`, it never returns one of the turns. A worker `is_crowded` once
  /// it has had many turns.
  WEFT_ALWAYS_INLINE Runnable* yield(Runnable& task, bool to_others, bool is_crowded) noexcept {
    return as_owner([this, to_others, is_crowded, yielder = &task]() WEFT_INLINE_LAMBDA -> Runnable* {
      const bool has_line = line_.newest() || line_.is_counted();
      if (!has_line && !to_others && !has_slot_task()) return &turns_.rotate(*yielder);
      if (has_line && line_goes_first(*yielder, is_crowded)) {
        add_turn(*yielder, false);
        return pop_held();
      }
      Runnable* const woken = take_slot();
      if (woken == nullptr && turns_.empty() && !to_others) return yielder;
      has_line ? add_turn_with_line(*yielder) : add_turn(*yielder, false);
      return woken != nullptr || to_others ? woken : remove_turn();
    });
  }

  /// Makes the line's buried independent tasks a line of their own, which counts in `lines`, and that the first of the
  /// turns. False if there are none. Its newest task is buried too if the slot is full, or `newest_waits`.
  bool promote_independent(std::atomic_size_t& lines, bool newest_waits) noexcept;
  /// The same for its oldest task, of any kind.
  bool promote_oldest(std::atomic_size_t& lines, bool newest_waits) noexcept;

  /// Marks what is queued now. pop_since() is pop() for what has come since.
  std::size_t mark() noexcept;
  Runnable* pop_since(std::size_t mark) noexcept;

  void unbias(Runnable& task) noexcept;

  // For any other thread. What they take has been unbiased.

  /// Takes up to half of the turns; or else the line's oldest task, or up to half of a long line; or else, if
  /// `slot_too`, the slot's.
  void steal(Loot& loot, bool slot_too) noexcept;

  /// Makes `tasks` the first of the turns, where they came from, unless the queue is empty: its worker may then have
  /// gone idle.
  void join(TaskQueue<Runnable>& tasks) noexcept;

  /// For a worker that has left for blocking tasks, so that its line no longer counts as open.
  void close_line_if_empty() noexcept;

  enum class Share : std::uint8_t { Slot, Independent, All };
  /// Moves tasks to `out`: the slot's; from Independent on, also the turns and the line's independent tasks; with All,
  /// the whole line, and the line that the running task goes on with then counts in `lines`. Also for its worker.
  void take(Share share, TaskQueue<Runnable>& out, std::atomic_size_t* lines = nullptr) noexcept;

  /// Offers each of `tasks` to `try_take`, and each task of the lines among them. Returns the rest, with the lines
  /// still whole: a tree's line in pieces would be as many open subtrees.
  template <class TryTake>
  static TaskQueue<Runnable> sift(TaskQueue<Runnable> tasks, TryTake try_take) noexcept {
    TaskQueue<Runnable> rest;
    while (Runnable* task = tasks.pop()) {
      Line* const line = line_in(*task);
      if (line == nullptr) {
        if (!try_take(*task)) rest.push(*task);
        continue;
      }
      line->offer(line->size(), [&](Entry entry) {
        if (line_in(*entry.task()) == nullptr) return try_take(*entry.task());
        tasks.push(*entry.task());
        return true;
      });
      line->size() != 0 ? rest.push(*task) : free_saved_line(*task);
    }
    return rest;
  }

  bool has_slot_task() const noexcept { return slot_.load(std::memory_order_relaxed) != nullptr; }
  std::size_t line_size() const noexcept { return line_.size(); }
  std::size_t turn_count() const noexcept { return turn_count_.load(std::memory_order_relaxed); }
  /// Whether a searcher could take something at once.
  bool has_spare_tasks() const noexcept { return line_size() != 0 || turn_count() != 0; }
  bool empty() const noexcept { return !has_slot_task() && !has_spare_tasks(); }

 private:
  class SavedLine;

  template <class F>
  WEFT_ALWAYS_INLINE auto as_owner(F action) noexcept -> decltype(action()) {
    if (!bias_.try_enter()) [[unlikely]] {
      return locked(action);
    }
    struct Leave {
      WEFT_ALWAYS_INLINE ~Leave() { bias.leave(); }
      Bias& bias;
    } const leave{bias_};
    return action();
  }

  template <class F>
  WEFT_NOINLINE auto locked(F action) noexcept -> decltype(action()) {
    bias_.lock();
    struct Unlock {
      ~Unlock() { bias.unlock(); }
      Bias& bias;
    } const unlock{bias_};
    return action();
  }

  WEFT_ALWAYS_INLINE void push_held(Entry entry) noexcept {
    if (!line_.try_push(entry)) [[unlikely]] {
      push_when_full(entry);
    }
  }

  WEFT_ALWAYS_INLINE bool empty_slot_into_line() noexcept {
    Runnable* const task = take_slot();
    if (task != nullptr) push_held(Entry(*task, true));
    return task != nullptr;
  }

  WEFT_ALWAYS_INLINE Runnable* take_slot() noexcept {
    Runnable* const task = slot_.load(std::memory_order_relaxed);
    if (task != nullptr) slot_.store(nullptr, std::memory_order_relaxed);
    return task;
  }

  WEFT_ALWAYS_INLINE Runnable* pop_held() noexcept {
    if (Runnable* task = take_slot()) return task;
    const Entry newest = line_.newest();
    if (newest) line_.drop_newest();
    return newest.task();
  }

  void add_turn(Runnable& task, bool first) noexcept {
    first ? turns_.push_front(task) : turns_.push(task);
    turn_count_.store(turn_count() + 1, std::memory_order_relaxed);
  }

  Runnable* remove_turn() noexcept {
    Runnable* const task = turns_.pop();
    if (task != nullptr) turn_count_.store(turn_count() - 1, std::memory_order_relaxed);
    return task;
  }

  /// Null unless `task` is a line that has been set aside.
  static Line* line_in(Runnable& task) noexcept;
  static void free_saved_line(Runnable& task) noexcept;
  static Runnable* try_pack(Line& line) noexcept;
  void push_when_full(Entry entry) noexcept;
  void add_turn_with_line(Runnable& task) noexcept;
  Runnable* remove_line() noexcept;
  void remove_independent(std::size_t newest_kept, Line& out) noexcept;
  void add_first_turn(Line& line) noexcept;
  Entry remove_oldest() noexcept;
  bool line_goes_first(const Runnable& task, bool is_crowded) noexcept;
  Runnable* resume(Line& line) noexcept;

  Bias& bias_;
  std::atomic<Runnable*> slot_{nullptr};
  Line line_;
  std::size_t removed_ = 0;  // Entries that have left the line other than as its newest.
  TaskQueue<Runnable> turns_;
  std::atomic<std::size_t> turn_count_{0};
};

}  // namespace weft::detail

// A block is what a builder runs: an awaitable, such as a Task or delay(1s); or a callable that takes nothing, a
// Scope& or a std::stop_token, and returns an awaitable or a plain value.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <iterator>
#include <type_traits>
#include <utility>
#include <weft/continuation/task.hpp>
#include <weft/job/scope_call.hpp>
#include <weft/job/stop_source.hpp>

namespace weft {

class Scope;

namespace detail {

/// Whether converting a temporary would give a view of it, as from std::string to std::string_view.
template <class From, class To>
concept WouldDangle = std::ranges::borrowed_range<To> && std::ranges::range<From> && !std::ranges::borrowed_range<From>;

enum class BlockShape : std::uint8_t { Awaitable, TakesNothing, TakesScope, TakesStopToken, Wrong };

template <class B>
consteval BlockShape block_shape() {
  if constexpr (Awaitable<B>) {
    return BlockShape::Awaitable;
  } else if constexpr (std::invocable<B&>) {
    return BlockShape::TakesNothing;
  } else if constexpr (std::invocable<B&, Scope&>) {
    return BlockShape::TakesScope;
  } else if constexpr (std::invocable<B&, StopToken>) {
    return BlockShape::TakesStopToken;
  } else {
    return BlockShape::Wrong;
  }
}

template <class Returned>
struct ValueOfReturned : std::remove_cvref<Returned> {};

/// A const reference is copied, but one that can be written through is kept.
template <class T>
  requires(!std::is_const_v<T> && !Awaitable<T&>)
struct ValueOfReturned<T&> : std::type_identity<T&> {};

/// What stands for a T in a vector or an optional.
template <class T>
using Storable = std::conditional_t<std::is_reference_v<T>, std::reference_wrapper<std::remove_reference_t<T>>, T>;

template <Awaitable Returned>
struct ValueOfReturned<Returned> : std::type_identity<AwaitedValue<Returned>> {};

struct NoScope {};

/// Holds a block, and the Scope that it is given, for as long as the block's coroutine and children need them.
template <class B>
class Block {
  static constexpr BlockShape kShape = block_shape<B>();

  using ScopeSlot = std::conditional_t<kShape == BlockShape::TakesScope, Scope, NoScope>;

  static decltype(auto) evaluate(B& block, ScopeSlot& scope, JobCore& job) {
    // At class scope, this would make the class invalid and bring more errors after it.
    static_assert(kShape != BlockShape::Wrong,
                  "weft: a block is a Task or another weft awaitable, or a callable that takes nothing, a "
                  "weft::Scope& or a std::stop_token. Capture whatever else it needs.");
    if constexpr (kShape == BlockShape::Awaitable) {
      return std::move(block);
    } else if constexpr (kShape == BlockShape::TakesNothing) {
      return block();
    } else if constexpr (kShape == BlockShape::TakesScope) {
      Access<ScopeSlot>::borrow(scope, job);
      return block(scope);
    } else if constexpr (kShape == BlockShape::TakesStopToken) {
      return block(make_stop_token(job));
    }
  }

  using Returned = decltype(evaluate(std::declval<B&>(), std::declval<ScopeSlot&>(), std::declval<JobCore&>()));

 public:
  using Value = typename ValueOfReturned<Returned>::type;

  /// Whether anything is left to destroy once it has begun.
  static constexpr bool kNeedsCleanup =
      !std::is_same_v<B, Task<Value>> && (!std::is_trivially_destructible_v<B> || kShape == BlockShape::TakesScope);

  explicit Block(B&& block) : block_(std::move(block)) {}

  /// Only before begin().
  B& get() noexcept { return block_; }

  /// As Coroutine::begin(). A block that returns a plain value needs no frame.
  Next begin(JobCore& job, Result<Value>& result) noexcept {
    loop_state.running = &job;
    job.set_thread(loop_state.thread);
    if constexpr (std::is_same_v<B, Task<Value>>) {
      if (block_) [[likely]] {
        return next_of(Access<Task<>>::begin(block_, job, next_of(job), result));
      }
    }
    return evaluate_and_begin(job, result);
  }

 private:
  // An operation that may hold a closure or a result moves to the frame, so that those end with the block.
  Task<Value> make_task(JobCore& job) {
    if constexpr (IsOperation<B> && (std::is_trivially_destructible_v<B> || TriesNow<B>)) {
      return relay<B&>(block_);
    } else {
      return to_task(evaluate(block_, scope_, job));
    }
  }

  Next evaluate_and_begin(JobCore& job, Result<Value>& result) noexcept {
    try {
      if constexpr (Awaitable<Returned>) {
        Task<Value> task = make_task(job);
        return next_of(Access<Task<>>::begin(task, job, next_of(job), result));
      } else if constexpr (std::is_void_v<Returned>) {
        evaluate(block_, scope_, job);
        result.emplace();
      } else {
        result.emplace(evaluate(block_, scope_, job));
      }
    } catch (...) {
      result.set_exception(std::current_exception());
    }
    return next_of(job);
  }

  [[no_unique_address]] B block_;
  [[no_unique_address]] ScopeSlot scope_;
};

template <class B>
using BlockValue = typename Block<B>::Value;

/// A ScopeCall with its one block.
template <class B, class Base = ScopeCall>
class BlockCall : public Base {
 protected:
  explicit BlockCall(B&& block) : block_(std::move(block)) {}
  BlockCall(BlockCall&&) = default;  // NOLINT(performance-noexcept-move-constructor): as the block's.
  ~BlockCall() = default;

  Next begin_block(ScopeJob& job) noexcept final { return job.run(block_, result_); }

  /// Only before it begins.
  B& block() noexcept { return block_.get(); }

  Result<BlockValue<B>> result_;

 private:
  Block<B> block_;
};

/// The job of launch(), async() and run_blocking().
template <class B>
class BlockJob final : public ResultJob<BlockValue<B>> {
  using Base = ResultJob<BlockValue<B>>;

 public:
  BlockJob(B&& block, KindBits kind, StateBits state, std::source_location site)
      : Base(kind | JobCore::kConcurrent, needs_cleanup(kind) ? state | JobCore::kNeedsCleanup : state, site),
        block_(std::move(block)) {}
  ~BlockJob() override {}  // NOLINT(modernize-use-equals-default): clean_up() destroys the block, if anything must.

 private:
  static constexpr bool needs_cleanup(KindBits kind) {
    return Block<B>::kNeedsCleanup || (Base::kHasDestructor && (kind & JobCore::kLaunched) != KindBits{});
  }

  Next begin() noexcept override { return block_.begin(*this, this->result); }
  void end() noexcept override { this->end_body(this->result, true); }
  void clean_up() noexcept override { std::destroy_at(&block_); }

  union {
    Block<B> block_;
  };
};

}  // namespace detail
}  // namespace weft

// The two ways to run a parallel algorithm: waited for, and awaited.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>
#include <weft/continuation/task.hpp>
#include <weft/continuation/wait.hpp>
#include <weft/parallel/lane.hpp>

namespace weft {
namespace detail {

/// The base of an algorithm, with what most need not say. One is movable until it is started, and also has
///
///   std::size_t start()                            the number of items in its first round, which may be zero
///   bool operator()(size_t begin, size_t end)      runs these items, on any thread; false skips some of those after
struct Algorithm {
  using Value = void;

  /// How items make chunks: Pace, OneByOne or BlockByBlock.
  using Pacing = Pace;
  static constexpr bool kHasRounds = false;

  /// As Loop's.
  static std::size_t next_round() noexcept { return 0; }
  static std::size_t alignment() noexcept { return 1; }

  /// One of these two is called last, on the caller's thread: the second if it was cancelled, or failed.
  static void result() noexcept {}
  static void abandon() noexcept {}
};

template <class A>
class LoopOf final : public Loop {
 public:
  explicit LoopOf(A& algorithm) noexcept : algorithm_(algorithm) {}

  WEFT_NOINLINE bool run(Lane& lane, std::size_t begin, std::size_t end,
                         const std::atomic_uint8_t* attention) noexcept override {
    return lane.work<typename A::Pacing>(*this, begin, end, attention, algorithm_);
  }
  std::size_t next_round() override { return algorithm_.next_round(); }
  std::size_t alignment() const noexcept override { return algorithm_.alignment(); }

 private:
  A& algorithm_;
};

/// Makes plain code that is in no loop the caller of a team.
class [[nodiscard]] OutermostCall {
 public:
  /// May throw std::bad_alloc.
  OutermostCall();
  OutermostCall(const OutermostCall&) = delete;
  OutermostCall& operator=(const OutermostCall&) = delete;
  ~OutermostCall();

  Lane& lane() const noexcept { return lane_; }

 private:
  Lane& lane_;
};

/// A coroutine's wait for a loop. It does not hear of cancellation: the loop does, between chunks.
class LoopWait : public Wait {
 protected:
  LoopWait() = default;
  ~LoopWait() = default;

  /// The result is that of Operation::start().
  bool run(Frame& caller, Loop& loop, std::size_t size);
  Result<> conclude(Loop& loop) noexcept;

 private:
  bool withdraw() noexcept final { return false; }
  WaitTarget target() const noexcept final { return {.kind = WaitTarget::Kind::Parallel}; }
};

template <class A>
class WEFT_MUST_AWAIT AwaitLoop final : public Operation<typename A::Value>, LoopWait {
  using Given = typename A::Value;

 public:
  explicit AwaitLoop(A&& algorithm) : algorithm_(std::move(algorithm)) {}
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): as the algorithm's.
  AwaitLoop(AwaitLoop&& other) : AwaitLoop(std::move(other.algorithm_)) {}

  bool start(Frame& caller) { return run(caller, loop_, algorithm_.start()); }

  Result<Given> finish() {
    if (const Result<> outcome = conclude(loop_); !outcome.ok()) [[unlikely]] {
      algorithm_.abandon();
      return Result<Given>::from_error(outcome);
    }
    if constexpr (std::is_void_v<Given>) {
      return algorithm_.result(), Result<>::success();
    } else {
      return Result<Given>::success(algorithm_.result());
    }
  }

 private:
  A algorithm_;
  LoopOf<A> loop_{algorithm_};
};

/// Stands for an algorithm whose arguments a static_assert has refused, which keeps that the only error.
template <class T = void>
struct Refused : Algorithm {
  using Value = T;

  static std::size_t start() { return 0; }
  bool operator()(std::size_t /*begin*/, std::size_t /*end*/) const { return false; }
  static T result() { std::terminate(); }
};

}  // namespace detail

/// What a parallel algorithm returns. Nothing runs until it is awaited, waited for or given to a builder, which
/// consumes it. It throws the first failure, or Cancelled, once every call of the algorithm's callables has ended.
template <class A>
class [[nodiscard("weft: this does nothing by itself; put co_await before it, or .wait() after it")]] Parallel {
 public:
  explicit Parallel(A algorithm) : algorithm_(std::move(algorithm)) {}

  /// For plain code, on any thread: takes part in the work, and gives its value. If a coroutine is running on this
  /// thread, the algorithm has its context and is cancelled with it.
  WEFT_ALWAYS_INLINE typename A::Value wait() && {
    consume();
    if (detail::Lane* const lane = detail::Lane::current()) [[likely]] {
      run_on(*lane);
    } else {
      run_as_outermost();
    }
    return algorithm_.result();
  }

 private:
  friend detail::AwaitLoop<A> make_operation(detail::OperationTag /*tag*/, Parallel&& operation) {
    operation.consume();
    return detail::AwaitLoop<A>(std::move(operation.algorithm_));
  }

  WEFT_ALWAYS_INLINE void consume() {
    if (std::exchange(is_consumed_, true)) [[unlikely]] {
      detail::throw_empty("parallel algorithm");
    }
  }

  WEFT_NOINLINE void run_as_outermost() {
    const detail::OutermostCall call;
    run_on(call.lane());
  }

  WEFT_ALWAYS_INLINE void run_on(detail::Lane& lane) {
    std::size_t size = algorithm_.start();
    detail::LoopOf<A> loop(algorithm_);
    lane.adopt(loop);
    for (; size != 0; size = A::kHasRounds ? lane.advance(loop) : 0) {
      if (run_round(lane, loop, size) && !A::kHasRounds) [[likely]] {
        return lane.disown(loop);
      }
      if (loop.has_pieces()) lane.join(loop);
    }
    lane.disown(loop);
    if (loop.is_stopped()) [[unlikely]] {
      throw_outcome(lane, loop);
    }
  }

  // A fork is inlined, since its size is known here.
  WEFT_ALWAYS_INLINE bool run_round(detail::Lane& lane, detail::LoopOf<A>& loop, std::size_t size) noexcept {
    if constexpr (std::is_same_v<typename A::Pacing, detail::OneByOne>) {
      return lane.work<detail::OneByOne>(loop, 0, size, nullptr, algorithm_);
    } else {
      return loop.run(lane, 0, size, nullptr);
    }
  }

  WEFT_NOINLINE void throw_outcome(detail::Lane& lane, detail::Loop& loop) {
    algorithm_.abandon();
    lane.conclude(loop).rethrow();
  }

  A algorithm_;
  bool is_consumed_ = false;
};

}  // namespace weft

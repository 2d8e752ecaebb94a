// A block is what a builder runs: an awaitable, such as a Task or delay(1s); or a callable that takes nothing, a
// Scope& or a std::stop_token, and returns an awaitable or a plain value.
#pragma once

#include <concepts>
#include <cstdint>
#include <stop_token>
#include <type_traits>
#include <utility>
#include <weft/continuation/task.hpp>
#include <weft/job/job_core.hpp>

namespace weft {

class Scope;

namespace detail {

enum class BlockShape : std::uint8_t { Awaitable, TakesNothing, TakesScope, TakesStopToken, Wrong };

template <class B>
consteval BlockShape block_shape() {
  if constexpr (Awaitable<B>) {
    return BlockShape::Awaitable;
  } else if constexpr (std::invocable<B&>) {
    return BlockShape::TakesNothing;
  } else if constexpr (std::invocable<B&, Scope&>) {
    return BlockShape::TakesScope;
  } else if constexpr (std::invocable<B&, std::stop_token>) {
    return BlockShape::TakesStopToken;
  } else {
    return BlockShape::Wrong;
  }
}

template <class Returned>
struct ValueOfReturned : std::remove_cvref<Returned> {};

template <Awaitable Returned>
struct ValueOfReturned<Returned> : std::type_identity<AwaitedValue<Returned>> {};

struct NoScope {};

/// Holds a block, and the Scope that it is given, for as long as the block's coroutine and children need them.
template <class B>
class Block {
  static constexpr BlockShape kShape = block_shape<B>();

  using ScopeSlot = std::conditional_t<kShape == BlockShape::TakesScope, Scope, NoScope>;

  static decltype(auto) evaluate(B& block, ScopeSlot& scope, Strand& strand) {
    // At class scope, this would make the class invalid and bring more errors after it.
    static_assert(kShape != BlockShape::Wrong,
                  "weft: a block is a Task or another weft awaitable, or a callable that takes nothing, a "
                  "weft::Scope& or a std::stop_token. Capture whatever else it needs.");
    if constexpr (kShape == BlockShape::Awaitable) {
      return std::move(block);
    } else if constexpr (kShape == BlockShape::TakesNothing) {
      return block();
    } else if constexpr (kShape == BlockShape::TakesScope) {
      scope.borrow(job_of(strand.coroutine()));
      return block(scope);
    } else if constexpr (kShape == BlockShape::TakesStopToken) {
      return block(job_of(strand.coroutine()).make_stop_token());
    }
  }

  using Returned = decltype(evaluate(std::declval<B&>(), std::declval<ScopeSlot&>(), std::declval<Strand&>()));

 public:
  using Value = typename ValueOfReturned<Returned>::type;

  /// Whether anything is left to destroy once it has begun.
  static constexpr bool kNeedsCleanup =
      !std::is_same_v<B, Task<Value>> && (!std::is_trivially_destructible_v<B> || kShape == BlockShape::TakesScope);

  explicit Block(B&& block) : block_(std::move(block)) {}

  /// Tells the resume loop what to continue with. A block that returns a plain value runs here, and needs no frame.
  void begin(Strand& strand, Result<Value>& result) noexcept {
    if constexpr (std::is_same_v<B, Task<Value>>) {
      if (block_) [[likely]] {
        return block_.begin(strand, nullptr, result);
      }
    }
    evaluate_and_begin(strand, result);
  }

 private:
  void evaluate_and_begin(Strand& strand, Result<Value>& result) noexcept {
    try {
      if constexpr (Awaitable<Returned>) {
        return to_task(evaluate(block_, scope_, strand)).begin(strand, nullptr, result);
      } else if constexpr (std::is_void_v<Returned>) {
        evaluate(block_, scope_, strand);
        result.emplace();
      } else {
        result.emplace(evaluate(block_, scope_, strand));
      }
    } catch (...) {
      result.set_exception(std::current_exception());
    }
    continue_at_end(strand);
  }

  [[no_unique_address]] B block_;
  [[no_unique_address]] ScopeSlot scope_;
};

template <class B>
using BlockValue = typename Block<B>::Value;

/// The job of launch(), async() and run_blocking().
template <class B>
class BlockJob final : public ResultJob<BlockValue<B>> {
  using Base = ResultJob<BlockValue<B>>;

 public:
  BlockJob(B&& block, std::uint32_t kind, std::source_location site)
      : Base(kind | (needs_cleanup(kind) ? JobCore::NeedsCleanup : 0U), true, site), block_(std::move(block)) {}
  ~BlockJob() override {}  // NOLINT(modernize-use-equals-default): clean_up() destroys the block, if anything must.

  bool is_coroutine() const noexcept override { return true; }

 private:
  static constexpr bool needs_cleanup(std::uint32_t kind) {
    return Block<B>::kNeedsCleanup || (Base::kHasDestructor && (kind & JobCore::Launched) != 0);
  }

  void begin() noexcept override { block_.begin(*this, this->result); }
  void end() noexcept override { this->end_in_loop(this->result); }
  void clean_up() noexcept override { std::destroy_at(&block_); }

  union {
    Block<B> block_;
  };
};

}  // namespace detail
}  // namespace weft

#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <iterator>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>
#include <weft/builders/fork.hpp>
#include <weft/scheduler/pool_allocator.hpp>

namespace weft {

/// Stands for a void result in await_all()'s tuple.
struct Unit {
  friend bool operator==(Unit, Unit) = default;
};

namespace detail {

template <class T>
using UnitIfVoid = std::conditional_t<std::is_void_v<T>, Unit, T>;

/// Throws unless the result is ok.
template <class T>
decltype(auto) take_value(Result<T>& result) {
  if constexpr (std::is_void_v<T>) {
    return result.rethrow(), Unit{};
  } else if constexpr (std::is_reference_v<T>) {
    return result.value();
  } else {
    return std::move(result.value());
  }
}

// No alias: GCC cannot fold in one that is given a type and a pack.
template <class... Bs>
struct AllValuesOf
    : std::conditional<(std::is_void_v<BlockValue<Bs>> && ...), void, std::tuple<UnitIfVoid<BlockValue<Bs>>...>> {};

template <class... Bs>
using AllValues = typename AllValuesOf<Bs...>::type;

/// Gathers results that are all ok.
template <class Values, class... Ts>
WEFT_ALWAYS_INLINE inline Result<Values> gather(Result<Ts>&... results) {
  if constexpr (std::is_void_v<Values>) {
    return Result<>::success();
  } else {
    return Result<Values>::success(take_value(results)...);
  }
}

/// The same for a range, of whose items `result_of` gives the results.
template <class Values, class Items, class ResultOf>
Result<Values> gather_range(Items& items, ResultOf result_of) {
  Result<Values> values = Result<Values>::success();
  if constexpr (!std::is_void_v<Values>) {
    values.value().reserve(items.size());
    for (auto& item : items) {
      auto&& result = result_of(item);
      values.value().push_back(take_value(result));
    }
  }
  return values;
}

/// A Fork over a fixed list of blocks.
template <class... Bs>
class TupleFork : public Fork {
 protected:
  explicit TupleFork(Bs&&... blocks) : branches_(std::move(blocks)...) {}
  TupleFork(TupleFork&&) = default;  // NOLINT(performance-noexcept-move-constructor): as the blocks'.
  WEFT_ALWAYS_INLINE ~TupleFork() = default;

  WEFT_ALWAYS_INLINE bool run(Frame& caller) {
    return run_branches(caller, sizeof...(Bs), [this](BranchJob& job) WEFT_INLINE_LAMBDA { return begin_branch(job); });
  }

  std::tuple<Branch<Bs>...> branches_;

 private:
  template <std::size_t I = 0>
  WEFT_ALWAYS_INLINE Next begin_branch(BranchJob& job) noexcept {
    if constexpr (I + 1 != sizeof...(Bs)) {
      if (job.index != I) return begin_branch<I + 1>(job);
    }
    return std::get<I>(branches_).run_in(job);
  }

  Next begin_block(ScopeJob& job) noexcept final { return begin_branch(static_cast<BranchJob&>(job)); }

  RestSlot& slot_for(std::size_t index) noexcept final { return slots_[index - 1]; }

  [[no_unique_address]] std::array<RestSlot, (sizeof...(Bs) > 2 ? sizeof...(Bs) - 2 : 0)> slots_;
};

template <class... Bs>
class WEFT_MUST_AWAIT AwaitAll final : public ScopeOperation<AllValues<Bs...>>, TupleFork<Bs...> {
  using Values = AllValues<Bs...>;

 public:
  explicit AwaitAll(Bs&&... blocks) : TupleFork<Bs...>(std::move(blocks)...) {}

  WEFT_ALWAYS_INLINE bool start(Frame& caller) { return this->run(caller); }

  WEFT_ALWAYS_INLINE Result<Values> finish() {
    if (this->was_stopped()) [[unlikely]] {
      return Result<Values>::from_exception(std::move(this->failure_));
    }
    return std::apply([](auto&... branch) { return gather<Values>(branch.result...); }, this->branches_);
  }
};

template <class B>
using RangeValues =
    std::conditional_t<std::is_void_v<BlockValue<B>>, void, std::vector<Storable<UnitIfVoid<BlockValue<B>>>>>;

/// Fills a vector with the blocks of a range: with copies, if the range is borrowed and they can be copied.
template <class B, class R, class Vector>
void read_blocks(R&& range, Vector& blocks) {
  if constexpr (std::ranges::sized_range<R>) blocks.reserve(std::ranges::size(range));
  constexpr bool kBorrowed = std::is_lvalue_reference_v<R> || std::ranges::view<std::remove_cvref_t<R>>;
  for (auto&& block : range) {
    if constexpr (kBorrowed && std::is_copy_constructible_v<B>) {
      blocks.emplace_back(B(std::forward<decltype(block)>(block)));
    } else {
      blocks.emplace_back(B(std::move(block)));
    }
  }
}

/// A Fork over a range of blocks.
template <class B>
class RangeFork : public Fork {
 protected:
  struct Item : Branch<B> {
    using Branch<B>::Branch;
    RestSlot slot;
  };

  template <class R>
  RangeFork(std::in_place_t, R&& range) {
    read_blocks<B>(std::forward<R>(range), branches_);
  }
  RangeFork(RangeFork&&) noexcept = default;
  ~RangeFork() = default;

  std::vector<Item, PoolAllocator<Item>> branches_;

 private:
  Next begin_block(ScopeJob& job) noexcept final { return branches_[static_cast<BranchJob&>(job).index].run_in(job); }
  RestSlot& slot_for(std::size_t index) noexcept final { return branches_[index].slot; }
};

template <class B>
class WEFT_MUST_AWAIT AwaitRange final : public ScopeOperation<RangeValues<B>>, RangeFork<B> {
  using Values = RangeValues<B>;
  using RangeFork<B>::branches_;

 public:
  template <class R>
  AwaitRange(std::in_place_t, R&& range) : RangeFork<B>(std::in_place, std::forward<R>(range)) {}

  bool start(Frame& caller) {
    if (branches_.empty()) return spend_budget(caller);
    return this->run_branches(caller, branches_.size(), [this](auto& job) { return branches_[job.index].run_in(job); });
  }

  Result<Values> finish() {
    if (!branches_.empty() && this->was_stopped()) return Result<Values>::from_exception(std::move(this->failure_));
    return gather_range<Values>(branches_, [](auto& branch) -> auto& { return branch.result; });
  }
};

template <class D>
concept IsDeferred = std::derived_from<D, Job> && Awaitable<D>;

/// await_all() of jobs that exist already, which needs no children. `Holder` is a tuple or a vector of Deferreds.
template <class Values, class Holder>
class WEFT_MUST_AWAIT AwaitDeferreds final : public Operation<Values>, AllJobsWait {
  static constexpr bool kIsRange = std::ranges::range<Holder>;

 public:
  explicit AwaitDeferreds(Holder&& deferreds) : deferreds_(std::move(deferreds)) {}

  bool start(Frame& caller) {
    const auto add = [this](const auto&... deferred) { (jobs_.push_back(&detail::core_of(deferred)), ...); };
    if constexpr (kIsRange) {
      jobs_.reserve(deferreds_.size());
      for (const auto& deferred : deferreds_) add(deferred);
    } else {
      std::apply(add, deferreds_);
    }
    return !jobs_.empty() && wait(caller, jobs_);
  }

  Result<Values> finish() {
    const std::optional<std::size_t> verdict = jobs_.empty() ? 0 : conclude();
    if (!verdict) return Result<Values>::cancelled();
    if (*verdict != jobs_.size()) return Result<Values>::from_exception(error_for(waiter(), *jobs_[*verdict]));
    const auto result_of = [](auto& deferred) { return to_operation(std::move(deferred)).finish(); };
    if constexpr (kIsRange) {
      return gather_range<Values>(deferreds_, result_of);
    } else {
      auto results = std::apply([&](auto&... deferred) { return std::tuple{result_of(deferred)...}; }, deferreds_);
      return std::apply([](auto&... result) { return gather<Values>(result...); }, results);
    }
  }

 private:
  Holder deferreds_;
  std::vector<JobCore*, PoolAllocator<JobCore*>> jobs_;
};

}  // namespace detail

/// Awaited: runs the blocks as children, which start from left to right, and gives their values as a tuple, or nothing
/// if all are void. The first failure cancels the rest, and is thrown when all have ended. A Deferred is only awaited:
/// it is not cancelled.
template <class B, class... Bs>
  requires(sizeof...(Bs) > 0 || !std::ranges::input_range<B>)
auto await_all(B first, Bs... rest) {
  if constexpr (detail::IsDeferred<B> && (detail::IsDeferred<Bs> && ...)) {
    using Deferreds = std::tuple<B, Bs...>;
    return detail::AwaitDeferreds<detail::AllValues<B, Bs...>, Deferreds>(
        Deferreds(std::move(first), std::move(rest)...));
  } else {
    return detail::AwaitAll<B, Bs...>(std::move(first), std::move(rest)...);
  }
}

/// The same for a range of blocks, giving a vector in the range's order. It reads the range at once, and moves from
/// the blocks if the range is an rvalue or they cannot be copied.
template <std::ranges::input_range R>
auto await_all(R&& blocks) {
  using B = std::ranges::range_value_t<R>;
  if constexpr (detail::IsDeferred<B>) {
    std::vector<B> deferreds;
    detail::read_blocks<B>(std::forward<R>(blocks), deferreds);
    return detail::AwaitDeferreds<detail::RangeValues<B>, std::vector<B>>(std::move(deferreds));
  } else {
    return detail::AwaitRange<B>(std::in_place, std::forward<R>(blocks));
  }
}

}  // namespace weft

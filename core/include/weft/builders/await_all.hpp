#pragma once

#include <concepts>
#include <cstddef>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>
#include <weft/builders/fork.hpp>

namespace weft {

/// Stands for a void result in await_all()'s tuple.
struct Unit {
  friend bool operator==(Unit, Unit) = default;
};

namespace detail {

template <class T>
using UnitIfVoid = std::conditional_t<std::is_void_v<T>, Unit, T>;

template <class T>
decltype(auto) take_value(Result<T>& result) {
  if constexpr (std::is_void_v<T>) {
    return Unit{};
  } else {
    return std::move(result.value());
  }
}

template <class... Bs>
using AllValues =
    std::conditional_t<(std::is_void_v<BlockValue<Bs>> && ...), void, std::tuple<UnitIfVoid<BlockValue<Bs>>...>>;

/// A Fork over a fixed list of blocks.
template <class... Bs>
class TupleFork : public Fork {
 protected:
  explicit TupleFork(Bs&&... blocks) : branches_(std::move(blocks)...) {}
  TupleFork(TupleFork&&) = default;  // NOLINT(performance-noexcept-move-constructor): as the blocks'.
  [[gnu::always_inline]] ~TupleFork() = default;

  [[gnu::always_inline]] bool start_all(Frame& caller, bool as_jobs) {
    open(caller, sizeof...(Bs), as_jobs);
    enlist_each(std::index_sequence_for<Bs...>());
    start_branches(std::get<sizeof...(Bs) - 1>(branches_), sizeof...(Bs));
    return true;
  }

  template <std::size_t... I>
  [[gnu::always_inline]] void enlist_each(std::index_sequence<I...> /*indices*/) noexcept {
    Branch* previous = nullptr;
    (enlist(std::get<I>(branches_), std::exchange(previous, &std::get<I>(branches_))), ...);
  }

  std::tuple<BlockBranch<Bs>...> branches_;
};

template <class... Bs>
class WEFT_MUST_AWAIT AwaitAll final : public Operation<AllValues<Bs...>>, TupleFork<Bs...> {
  using Values = Result<AllValues<Bs...>>;

 public:
  explicit AwaitAll(Bs&&... blocks) : TupleFork<Bs...>(std::move(blocks)...) {}

  [[gnu::always_inline]] bool start(Frame& caller) { return this->start_all(caller, false); }

  [[gnu::always_inline]] Values finish() {
    if (this->is_spoilt()) [[unlikely]] {
      return Values::from_error(this->error());
    }
    return std::apply(
        [](auto&... branch) {
          if constexpr (std::is_void_v<AllValues<Bs...>>) {
            (branch.result.rethrow(), ...);
            return Values::success();
          } else {
            return Values::success(take_value(branch.result)...);
          }
        },
        this->branches_);
  }
};

template <class T>
struct PoolAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  PoolAllocator() = default;
  template <class U>
  PoolAllocator(const PoolAllocator<U>& /*other*/) noexcept {}

  static constexpr bool kPooled = alignof(T) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__;

  // Whole cache lines, which the pool then aligns as such: a fork's branches are written all the time.
  static constexpr std::size_t bytes(std::size_t count) {
    return ((count * sizeof(T)) + kCacheLine - 1) & ~(kCacheLine - 1);
  }

  T* allocate(std::size_t count) {
    return kPooled ? static_cast<T*>(pool_allocate(bytes(count))) : std::allocator<T>().allocate(count);
  }
  void deallocate(T* items, std::size_t count) noexcept {
    kPooled ? pool_free(items, bytes(count)) : std::allocator<T>().deallocate(items, count);
  }
  friend bool operator==(PoolAllocator, PoolAllocator) = default;
};

template <class B>
using RangeValues = std::conditional_t<std::is_void_v<BlockValue<B>>, void, std::vector<UnitIfVoid<BlockValue<B>>>>;

template <class B>
class WEFT_MUST_AWAIT AwaitRange final : public Operation<RangeValues<B>>, Fork {
  using Values = Result<RangeValues<B>>;

 public:
  template <class R>
  AwaitRange(std::in_place_t, R&& range) {
    if constexpr (std::ranges::sized_range<R>) branches_.reserve(std::ranges::size(range));
    constexpr bool kBorrowed = std::is_lvalue_reference_v<R> || std::ranges::view<std::remove_cvref_t<R>>;
    for (auto&& block : range) {
      if constexpr (kBorrowed && std::is_copy_constructible_v<B>) {
        branches_.emplace_back(B(std::forward<decltype(block)>(block)));
      } else {
        branches_.emplace_back(B(std::move(block)));
      }
    }
  }

  bool start(Frame& caller) {
    if (branches_.empty()) return false;
    open(caller, branches_.size(), false);
    Branch* previous = nullptr;
    for (Branch& branch : branches_) enlist(branch, std::exchange(previous, &branch));
    start_branches(branches_.back(), branches_.size());
    return true;
  }

  Values finish() {
    if (!branches_.empty() && is_spoilt()) return Values::from_error(error());
    Values values = Values::success();
    if constexpr (std::is_void_v<BlockValue<B>>) {
      for (auto& branch : branches_) branch.result.rethrow();
    } else {
      values.value().reserve(branches_.size());
      for (auto& branch : branches_) values.value().push_back(take_value(branch.result));
    }
    return values;
  }

 private:
  std::vector<BlockBranch<B>, PoolAllocator<BlockBranch<B>>> branches_;
};

}  // namespace detail

/// Awaited: runs the blocks as children and gives their values as a tuple, or nothing if all are void. The first
/// failure cancels the rest, and is thrown when all have ended. A Deferred is only awaited: it is not cancelled.
template <class B, class... Bs>
  requires(sizeof...(Bs) > 0 || !std::ranges::input_range<B>)
auto await_all(B first, Bs... rest) {
  return detail::AwaitAll<B, Bs...>(std::move(first), std::move(rest)...);
}

/// The same for a range of blocks, giving a vector in the range's order. It reads the range at once, and moves from
/// the blocks if the range is an rvalue or they cannot be copied.
template <std::ranges::input_range R>
auto await_all(R&& blocks) {
  return detail::AwaitRange<std::ranges::range_value_t<R>>(std::in_place, std::forward<R>(blocks));
}

}  // namespace weft

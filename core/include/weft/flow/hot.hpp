// The flows that exist apart from their collectors, and never end. All are shared handles, safe on any thread.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>
#include <weft/flow/flow.hpp>
#include <weft/flow/inlet.hpp>

namespace weft {

/// How much a MutableSharedFlow holds. It is full while some subscriber has `replay + extra_capacity` yet to take.
struct SharedFlowOptions {
  std::size_t replay = 0;  ///< How many of the latest elements a new subscriber starts with.
  std::size_t extra_capacity = 0;
  Overflow overflow = Overflow::Suspend;  ///< A drop policy needs some capacity.
};

namespace flows::detail {

/// All that a hot flow knows of its elements.
struct HotElement {
  template <class T>
  static HotElement shared() noexcept {
    static_assert(std::copy_constructible<T>,
                  "weft: each subscriber of a hot flow gets a copy, so its elements cannot be move-only; use a "
                  "std::shared_ptr");
    HotElement element{.pack = Packer::of<T>()};
    if constexpr (!kFitsWord<T> && std::copy_constructible<T>) {
      element.push_copy = [](RawSink sink, Word word) {
        const T& original = from_word<T>(word);
        T copy(original);
        return sink(to_word(copy));
      };
    }
    return element;
  }

  template <class T>
  static HotElement state() noexcept {
    static_assert(std::equality_comparable<T>,
                  "weft: a state flow skips a value that equals the last, so its type needs ==. For a struct, add "
                  "`bool operator==(const YourType&) const = default;`");
    HotElement element = shared<T>();
    if constexpr (std::equality_comparable<T>) {
      element.equal = [](Word left, Word right) -> bool {
        const T& first = from_word<T>(left);
        const T& second = from_word<T>(right);
        return first == second;
      };
    }
    return element;
  }

  Packer pack;
  Step (*push_copy)(RawSink sink, Word word) = nullptr;  ///< Null if the Word is all of it.
  bool (*equal)(Word left, Word right) = nullptr;        ///< Only of a state flow.
};

class HotNode : public Node, public Inlet {
 public:
  struct Latest {
    Parcel parcel;
    std::uint64_t version;
  };

  /// Of a flow whose replay is never empty.
  virtual Latest latest() const = 0;
  /// Makes `parcel` the state, unless it equals `seen`. False if the state is no longer `seen`.
  virtual bool replace(const Latest& seen, Parcel& parcel) = 0;
  virtual std::vector<Parcel> replay_cache() const = 0;
  virtual void reset_replay_cache() = 0;
  /// A flow of int.
  /// A watcher that is more than `most_behind` changes behind skips the oldest. Only the first call's limit counts.
  virtual Ref<HotNode> subscription_count(std::size_t most_behind) = 0;
  virtual bool is_state() const noexcept = 0;
};

Ref<HotNode> make_shared_node(const HotElement& element, const SharedFlowOptions& options);
Ref<HotNode> make_state_node(const HotElement& element, Parcel initial);

template <class T>
T copy_of(const Parcel& parcel) {
  const T& element = from_word<T>(parcel.word);
  return element;
}

}  // namespace flows::detail

/// A hot flow to read: each subscriber gets a copy of its replay, and then of each new element.
template <class T>
class SharedFlow : public Flow<T> {
 public:
  /// An empty handle. Using one throws std::logic_error.
  SharedFlow() = default;

  /// What a new subscriber would start with.
  std::vector<T> replay_cache() const {
    std::vector<T> elements;
    for (const auto& parcel : hot().replay_cache()) elements.push_back(flows::detail::copy_of<T>(parcel));
    return elements;
  }

 protected:
  explicit SharedFlow(detail::Ref<flows::detail::HotNode> shared) noexcept
      : Flow<T>(flows::detail::NodeRef(shared)), hot_(std::move(shared)) {}

  flows::detail::HotNode& hot() const {
    if (!hot_) detail::throw_empty("Flow");
    return *hot_;
  }

 private:
  friend struct flows::detail::Inside;

  detail::Ref<flows::detail::HotNode> hot_;
};

/// A value to read and to watch. A subscriber gets it at once, and again whenever the subscriber is free and the value
/// differs from the last that it got.
template <class T>
class StateFlow : public SharedFlow<T> {
 public:
  /// An empty handle. Using one throws std::logic_error.
  StateFlow() = default;

  /// A copy of the value now.
  T value() const { return flows::detail::copy_of<T>(this->hot().latest().parcel); }

 protected:
  explicit StateFlow(detail::Ref<flows::detail::HotNode> shared) noexcept : SharedFlow<T>(std::move(shared)) {}

 private:
  friend struct flows::detail::Inside;
};

namespace flows::detail {

/// What both mutable flows add to their `Base`.
template <class Base, class T = Element<Base>>
class Emitting : public Base {
 public:
  Put emit(T element) const { return {Ref<Shared>(&this->hot()), this->hot(), parcel_of(element)}; }

  bool try_emit(T element) const {
    Parcel parcel = parcel_of(element);
    return this->hot().try_put(parcel) == SendStatus::Sent;
  }

  StateFlow<int> subscription_count() const {
    return Inside::make<StateFlow<int>>(this->hot().subscription_count(SIZE_MAX));
  }

 protected:
  explicit Emitting(Ref<HotNode> shared) noexcept : Base(std::move(shared)) {}
};

}  // namespace flows::detail

/// A SharedFlow, to which it converts, that can be emitted into. With no subscriber it keeps only its replay.
///
/// `co_await emit(element)` waits while it is full; with no capacity, until every subscriber has taken the element.
/// `try_emit(element)` gives false instead of waiting. `subscription_count()` is a StateFlow<int> that skips no change.
template <class T>
class MutableSharedFlow : public flows::detail::Emitting<SharedFlow<T>> {
 public:
  MutableSharedFlow() : MutableSharedFlow(SharedFlowOptions()) {}
  /// Throws std::invalid_argument for a drop policy with no capacity.
  explicit MutableSharedFlow(const SharedFlowOptions& options)
      : flows::detail::Emitting<SharedFlow<T>>(
            flows::detail::make_shared_node(flows::detail::HotElement::shared<T>(), options)) {}

  /// Empties the replay. Subscribers keep what they have yet to take.
  void reset_replay_cache() const { this->hot().reset_replay_cache(); }
};

/// A StateFlow, to which it converts, that can be changed. A change never waits, and one to an equal value does
/// nothing. It also has emit(), try_emit() and subscription_count(), as MutableSharedFlow does.
template <class T>
class MutableStateFlow : public flows::detail::Emitting<StateFlow<T>> {
 public:
  explicit MutableStateFlow(T initial)
      : flows::detail::Emitting<StateFlow<T>>(
            flows::detail::make_state_node(flows::detail::HotElement::state<T>(), flows::detail::parcel_of(initial))) {}

  void set(T next) const { this->try_emit(std::move(next)); }

  /// Sets the value to `function(const T&)` of itself, atomically: that is called again if another change came first.
  template <class F>
  void update(F function) const {
    static_assert(std::is_invocable_r_v<T, F&, const T&>,
                  "weft: the callable of update must take the value, by value or const reference, and return the next");
    for (;;) {
      const auto seen = this->hot().latest();
      const T& current = flows::detail::from_word<T>(seen.parcel.word);
      T next = function(current);
      auto parcel = flows::detail::parcel_of(next);
      if (this->hot().replace(seen, parcel)) return;
    }
  }

  /// Sets the value to `next` if it equals `expected`, atomically, and says whether it did.
  bool compare_and_set(const T& expected, const T& next) const {
    bool matched = false;
    update([&](const T& current) {
      matched = current == expected;
      return matched ? next : current;
    });
    return matched;
  }
};

}  // namespace weft

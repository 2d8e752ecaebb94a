#pragma once

#include <cstddef>
#include <functional>
#include <source_location>
#include <unordered_set>
#include <utility>
#include <weft/scheduler/pool_allocator.hpp>
#include <weft/services/flight.hpp>

namespace weft {

/// Lets callers that want the same key at the same time share one load. It keeps nothing afterwards: put a cache in
/// front of it. Any thread may use it. Keys are compared and moved under its lock.
template <class K, class T, class Hash = std::hash<K>, class Equal = std::equal_to<K>>
class SingleFlight {
  static_assert(std::is_void_v<T> || detail::is_copyable<std::conditional_t<std::is_void_v<T>, int, T>>(),
                "weft: each caller of a SingleFlight gets a copy of the value. Share one with a std::shared_ptr.");

 public:
  SingleFlight() : SingleFlight(Context()) {}
  /// Loads run with this context, not with a caller's: on Dispatchers::Default, unless it names another.
  explicit SingleFlight(Context context) : table_(detail::make_ref<Table>(std::move(context))) {}
  SingleFlight(const SingleFlight&) = delete;
  SingleFlight& operator=(const SingleFlight&) = delete;
  ~SingleFlight() = default;

  /// Runs `block`, unless the key is being loaded already, and gives a copy of the load's value or throws its failure.
  /// The load goes on while any caller waits, so the block must not borrow from this one. The last caller to be
  /// cancelled cancels it, and waits until it has ended.
  template <class B>
  Task<T> get(K key, B block, std::source_location site = std::source_location::current()) {
    return detail::share_load<T, T>(
        table_->context, [table = table_, own = std::move(key)]() mutable { return table->board(own); },
        [](const Result<T>& result) { return result; }, std::move(block), site);
  }

  /// The next caller for this key starts a new load, as it should after a write. Present callers keep theirs.
  void forget(const K& key) { table_->remove(key); }

 private:
  struct Table;

  struct KeyedFlight final : detail::Flight {
    KeyedFlight(Table& owner, K&& given, std::size_t hashed) : table(owner), key(std::move(given)), hash(hashed) {}

    void leave_table(bool /*has_value*/) noexcept override { table.remove(*this); }

    Table& table;  // Its callers keep it alive.
    const K key;
    const std::size_t hash;
  };

  /// What the table is searched with.
  struct Probe {
    const K& key;
    std::size_t hash;
  };

  /// The table's hash and equality.
  struct Lookup {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)

    std::size_t operator()(const KeyedFlight* flight) const noexcept { return flight->hash; }
    std::size_t operator()(const Probe& probe) const noexcept { return probe.hash; }
    bool operator()(const KeyedFlight* left, const KeyedFlight* right) const noexcept { return left == right; }
    bool operator()(const KeyedFlight* flight, const Probe& probe) const { return (*this)(probe, flight); }
    bool operator()(const Probe& probe, const KeyedFlight* flight) const {
      return probe.hash == flight->hash && Equal()(probe.key, flight->key);
    }
  };

  struct Table final : detail::Shared {
    explicit Table(Context given) : context(std::move(given)) {}

    /// A maker's key goes to its flight.
    detail::Boarding board(K& key) {
      const Probe probe{.key = key, .hash = hash(key)};
      detail::Ref<KeyedFlight> made;
      const detail::SpinGuard guard(lock);
      if (const auto found = flights.find(probe); found != flights.end()) return {detail::Ref(*found), false};
      made = detail::make_ref<KeyedFlight>(*this, std::move(key), probe.hash);
      flights.insert(made.get());
      return {std::move(made), true};
    }

    void remove(const K& key) {
      const Probe probe{.key = key, .hash = hash(key)};
      const detail::SpinGuard guard(lock);
      if (const auto found = flights.find(probe); found != flights.end()) flights.erase(found);
    }

    /// It may have been forgotten already.
    void remove(KeyedFlight& flight) noexcept {
      const detail::SpinGuard guard(lock);
      flights.erase(&flight);
    }

    const Context context;
    const Hash hash{};
    detail::SpinLock lock;
    // Each has a caller until it has landed.
    std::unordered_set<KeyedFlight*, Lookup, Lookup, detail::PoolAllocator<KeyedFlight*>> flights;
  };

  detail::Ref<Table> table_;
};

}  // namespace weft

#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <weft/continuation/count.hpp>
#include <weft/continuation/task.hpp>
#include <weft/sync/semaphore.hpp>

namespace weft {

template <class T>
class ResourcePool;

namespace detail {

/// What a ResourcePool and its leases share. Whoever has a resource, or is making one, holds a permit; a resource is
/// idle or destroyed before its permit goes back; and one is made only if none is idle. So there are never more
/// resources than permits. `lock_` guards the idle ones and the count.
class Stock : public Shared {
 public:
  struct Item : Pooled {
    Item() = default;
    Item(const Item&) = delete;
    Item& operator=(const Item&) = delete;
    virtual ~Item() = default;

    Item* next_idle = nullptr;
  };

  /// A resource that is out, with its permit.
  class Hold {
   public:
    Hold() = default;
    Hold(Ref<Stock> stock, Permit permit) noexcept : stock_(std::move(stock)), permit_(std::move(permit)) {}
    Hold(Hold&& other) noexcept
        : stock_(std::move(other.stock_)),
          permit_(std::move(other.permit_)),
          item_(std::exchange(other.item_, nullptr)) {}
    Hold& operator=(Hold other) noexcept { return swap(other), *this; }
    ~Hold() {
      if (item_ != nullptr) stock_->put_back(*item_);
    }

    /// Takes the resource that came back last, and destroys those that are not usable. False if none is left.
    bool take_idle();
    void take_new(Item& item) noexcept;
    /// Destroys the resource, and keeps the permit.
    void destroy_item() noexcept;

    Item* item() const noexcept { return item_; }
    Stock& stock() const noexcept { return *stock_; }

   private:
    void swap(Hold& other) noexcept {
      std::swap(stock_, other.stock_);
      std::swap(permit_, other.permit_);
      std::swap(item_, other.item_);
    }

    Ref<Stock> stock_;
    Permit permit_;
    Item* item_ = nullptr;
  };

  Acquire<Permit> admit() noexcept {
    return Acquire<Permit>(Access<Semaphore>::source(permits_), 1, WaitTarget::Kind::ResourcePool);
  }
  /// It has no item if none is idle, or others are waiting.
  Hold try_hold();

  std::size_t size() const noexcept;
  std::size_t idle() const noexcept;

 protected:
  explicit Stock(Count limit) : permits_(limit.positive("ResourcePool")) {}
  ~Stock() override;

 private:
  virtual bool is_usable(Item& item) const = 0;

  Item* pop_idle() noexcept;
  void put_back(Item& item) noexcept;

  Semaphore permits_;
  mutable SpinLock lock_;
  Item* first_idle_ = nullptr;
  std::size_t idle_ = 0;
  std::size_t size_ = 0;
};

template <class T>
struct Resource final : Stock::Item {
  explicit Resource(T&& made) : value(std::move(made)) {}

  T value;
};

template <class T>
class TypedStock : public Stock {
 public:
  virtual Task<T> make() const = 0;

 protected:
  TypedStock(Count limit, std::function<bool(T&)> check) : Stock(limit), check_(std::move(check)) {}

 private:
  bool is_usable(Item& item) const final { return !check_ || check_(static_cast<Resource<T>&>(item).value); }

  std::function<bool(T&)> check_;
};

WEFT_BEGIN_COROUTINE_TEMPLATES

template <class T, class Make>
class StockWith final : public TypedStock<T> {
 public:
  StockWith(Count limit, Make&& maker, std::function<bool(T&)> check)
      : TypedStock<T>(limit, std::move(check)), maker_(std::move(maker)) {}

  Task<T> make() const override {
    static_assert(std::invocable<const Make&>,
                  "weft: a ResourcePool makes its resources with a callable that takes nothing. Several threads may "
                  "call it at once, so it cannot be mutable.");
    if constexpr (Awaitable<std::invoke_result_t<const Make&>>) {
      co_return co_await maker_();
    } else {
      co_return maker_();
    }
  }

 private:
  Make maker_;
};

WEFT_END_COROUTINE_TEMPLATES

}  // namespace detail

/// The use of one of a ResourcePool's resources, which goes back when this is destroyed: on any thread, even after the
/// pool.
template <class T>
class [[nodiscard("the resource goes back as soon as this is destroyed")]] Lease {
 public:
  /// Holds none. Asking it for the resource throws std::logic_error.
  Lease() = default;

  T& operator*() const {
    if (!*this) [[unlikely]] {
      detail::throw_empty("Lease");
    }
    return static_cast<detail::Resource<T>*>(hold_.item())->value;
  }
  T* operator->() const { return std::addressof(**this); }

  /// Gives the resource back now, if it is still held.
  void release() noexcept { hold_ = {}; }

  /// Destroys the resource instead, as for a connection that has broken. The pool makes another when it needs one.
  void discard() noexcept {
    hold_.destroy_item();
    release();
  }

  explicit operator bool() const noexcept { return hold_.item() != nullptr; }

 private:
  friend class ResourcePool<T>;

  explicit Lease(detail::Stock::Hold hold) noexcept : hold_(std::move(hold)) {}

  detail::Stock::Hold hold_;
};

WEFT_BEGIN_COROUTINE_TEMPLATES

/// Lends out a limited number of resources, such as connections, which it makes as they are needed. Any thread may use
/// it, and waiters are served in the order they came. The resources are destroyed with the last of the pool, its leases
/// and its waiters.
template <class T>
class ResourcePool {
 public:
  /// `make()` gives a T, or something to await for one. `is_usable` is asked before an idle resource is lent again, and
  /// one that fails is destroyed. Both run in whoever acquires. Throws std::invalid_argument for a limit below 1.
  template <class Make>
  ResourcePool(detail::Count limit, Make make, std::function<bool(T&)> is_usable = nullptr)
      : stock_(detail::make_ref<detail::StockWith<T, Make>>(limit, std::move(make), std::move(is_usable))) {}
  ResourcePool(const ResourcePool&) = delete;
  ResourcePool& operator=(const ResourcePool&) = delete;
  ~ResourcePool() = default;

  /// Gives a Lease of an idle resource, or of a new one, and waits while all are out. Throws Cancelled, or what `make`
  /// or `is_usable` throws; its place then goes to the next waiter.
  Task<Lease<T>> acquire() { return lend(stock_); }

  /// A Lease if a resource is idle. It makes none, and never overtakes a waiter.
  [[nodiscard]] std::optional<Lease<T>> try_acquire() {
    Lease<T> lease(stock_->try_hold());
    if (!lease) return std::nullopt;
    return lease;
  }

  /// How many resources exist just now, lent or idle.
  std::size_t size() const noexcept { return stock_->size(); }
  /// How many of them are not lent.
  std::size_t idle() const noexcept { return stock_->idle(); }

 private:
  static detail::Relay<Lease<T>> lend(detail::Ref<detail::TypedStock<T>> stock) {
    Result<Permit> permit = co_await attempt(stock->admit());
    if (!permit.ok()) co_return Result<Lease<T>>::from_error(permit);
    detail::Stock::Hold hold(std::move(stock), std::move(permit.value()));
    if (!hold.take_idle()) {
      Result<T> made = co_await attempt(static_cast<detail::TypedStock<T>&>(hold.stock()).make());
      if (!made.ok()) co_return Result<Lease<T>>::from_error(made);
      hold.take_new(*new detail::Resource<T>(std::move(made.value())));
    }
    co_return Result<Lease<T>>::success(Lease<T>(std::move(hold)));
  }

  detail::Ref<detail::TypedStock<T>> stock_;
};

WEFT_END_COROUTINE_TEMPLATES

}  // namespace weft

#pragma once

#include <memory>
#include <stdexcept>
#include <typeinfo>
#include <utility>
#include <weft/asio/executor_dispatcher.hpp>
#include <weft/asio/flavour.hpp>
#include <weft/asio/nested_run.hpp>

namespace weft {
namespace detail {
inline namespace WEFT_ASIO_FLAVOUR {

template <class... Executors>
struct KnownExecutors {
  static bool include(const net::any_io_executor& executor) noexcept {
    return ((executor.target_type() == typeid(Executors)) || ...);
  }
  static bool run_this_thread(const net::any_io_executor& executor) noexcept {
    const std::type_info& type = executor.target_type();
    return ((type == typeid(Executors) && executor.target<Executors>()->running_in_this_thread()) || ...);
  }
};

using PlainExecutors = KnownExecutors<net::io_context::executor_type, net::thread_pool::executor_type>;
using Strands = KnownExecutors<net::strand<net::io_context::executor_type>, net::strand<net::any_io_executor>,
                               net::strand<net::thread_pool::executor_type>>;

/// False for an executor of a type that cannot be asked.
inline bool is_running_in(const net::any_io_executor& executor) noexcept {
  return PlainExecutors::run_this_thread(executor) || Strands::run_this_thread(executor);
}

inline net::execution_context& context_of(const net::any_io_executor& executor) {
  return net::query(executor, net::execution::context);
}

/// While the result lives, the context's run() does not return for lack of work.
inline net::any_io_executor as_work(const net::any_io_executor& executor) {
  return net::prefer(executor, net::execution::outstanding_work.tracked);
}

class WatchService final : public net::execution_context::service {
 public:
  using key_type = WatchService;

  explicit WatchService(net::execution_context& context) : service(context) {}

  static inline net::execution_context::id id;
  const Ref<ContextWatch> watch = make_ref<ContextWatch>();

 private:
  void shutdown() override { watch->shut_down(); }
};

inline Ref<ContextWatch> watch_of(const net::any_io_executor& executor) {
  return net::use_service<WatchService>(context_of(executor)).watch;
}

class AsioDispatcher final : public ExecutorDispatcher {
 public:
  explicit AsioDispatcher(const net::any_io_executor& executor)
      : ExecutorDispatcher(watch_of(executor)), executor_(executor) {
    open();
  }
  ~AsioDispatcher() override { close(); }

  /// Only for its own coroutines. Empty once the context is being destroyed.
  const net::any_io_executor& executor() const noexcept { return executor_; }

  bool holds_up_its_loop(bool is_stuck) const noexcept override {
    NestedRun* const run = nested_run();
    return run != nullptr && run->needs_this_thread() && (run->is_pools() || is_lone_thread(is_stuck));
  }
  void turn_its_loop() const noexcept override {
    const NestedTurning nested;
    if (NestedRun* run = nested_run()) run->turn();
  }

 private:
  NestedRun* nested_run() const noexcept {
    const std::lock_guard lock(mutex_);
    return closed_ ? nullptr : NestedRun::of(context_of(executor_));
  }

  void post(PostedTask task) override { net::post(executor_, std::move(task)); }
  bool is_in_executor() const noexcept override { return is_running_in(executor_); }
  bool is_stopped() const noexcept override {
    NestedRun* const run = NestedRun::of(context_of(executor_));
    return run != nullptr && run->is_stopped();
  }
  void count_as_work(bool counts) noexcept override { work_ = counts ? as_work(executor_) : nullptr; }
  std::shared_ptr<void> drop_executor() noexcept override {
    executor_ = nullptr;
    work_ = nullptr;
    return nullptr;
  }

  net::any_io_executor executor_;
  net::any_io_executor work_;
};

}  // namespace WEFT_ASIO_FLAVOUR
}  // namespace detail

inline namespace WEFT_ASIO_FLAVOUR {

/// A dispatcher that posts to `executor`. Its coroutines count as work: run() goes on until the last has
/// ended. Destroying the context cancels its coroutines. Throws std::invalid_argument for an empty executor.
inline Dispatcher asio_dispatcher(const detail::net::any_io_executor& executor) {
  if (!executor) throw std::invalid_argument("weft: asio_dispatcher was given an empty executor");
  return make_dispatcher<detail::AsioDispatcher>(executor);
}

/// The same for an io_context or a thread_pool.
template <std::derived_from<detail::net::execution_context> ExecutionContext>
Dispatcher asio_dispatcher(ExecutionContext& context) {
  return asio_dispatcher(context.get_executor());
}

}  // namespace WEFT_ASIO_FLAVOUR
}  // namespace weft

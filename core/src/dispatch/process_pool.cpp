#include "dispatch/process_pool.hpp"

#include <mutex>
#include <weft/scheduler/os.hpp>

#include "dispatch/dispatch_or_run.hpp"

namespace weft {
namespace detail {
namespace {

std::mutex& creation_mutex() noexcept {
  static Undying<std::mutex> mutex;
  return mutex.value;
}

constinit std::atomic<ProcessPool*> the_pool{nullptr};

/// Under creation_mutex().
ProcessPool& create(const PoolOptions& options) {
  auto* pool = new ProcessPool(options);
  share_hooks_with_spare_pool(pool->core->scheduler.options());
  the_pool.store(pool);
  if (on_process_pool_created != nullptr) on_process_pool_created();
  return *pool;
}

WEFT_NOINLINE ProcessPool& create_on_first_use() {
  const std::lock_guard lock(creation_mutex());
  return the_pool.load() != nullptr ? *the_pool.load() : create({});
}

}  // namespace

constinit void (*on_process_pool_created)() = nullptr;

// Nearly every coroutine is its own, so a list would not shorten its shutdown.
ProcessPool::ProcessPool(const PoolOptions& options) : PoolDispatchers(options, /*listed=*/false) {
  core->make_immortal();
  detail::base_of(cpu).make_immortal();
  detail::base_of(io).make_immortal();
}

ProcessPool& process_pool() {
  ProcessPool* const pool = the_pool.load();
  return pool != nullptr ? *pool : create_on_first_use();
}

bool has_process_pool() noexcept { return the_pool.load() != nullptr; }

void run_stray(DispatchedTask& task) noexcept {
  dispatch_or_run(task, [&] { process_pool().strays.dispatch(task); });
}

bool is_process_pool_thread() noexcept {
  return has_process_pool() && (process_pool().core->scheduler.owns_this_thread() || is_spare_pool_thread());
}

}  // namespace detail

void configure_process_pool(const PoolOptions& options) {
  const std::lock_guard lock(detail::creation_mutex());
  if (detail::the_pool.load() != nullptr) {
    throw std::logic_error("weft: call configure_process_pool once, before the first use of Default or IO");
  }
  detail::create(options);
}

PoolMetrics process_pool_metrics() noexcept {
  const detail::ProcessPool* pool = detail::the_pool.load();
  return pool != nullptr ? pool->metrics() : PoolMetrics{};
}

}  // namespace weft

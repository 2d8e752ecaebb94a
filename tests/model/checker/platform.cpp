// Stands in for the parts of weft that talk to the machine: os/, the object pool and the pause of a contended lock.
#include <system_error>
#include <weft/job/roots.hpp>
#include <weft/scheduler/object_pool.hpp>
#include <weft/scheduler/spin_lock.hpp>

#include <weft/scheduler/os.hpp>
#include <weft/scheduler/thread.hpp>

namespace weft::detail {

constinit RootJobs weft_root_jobs{};

WEFT_THREAD_LOCAL PoolBin pool_bins[kPoolBins];

void* pool_allocate_slow(std::size_t size) { return model::allocate(size); }

void pool_free_slow(void* block, std::size_t /*size*/) noexcept { model::deallocate(block); }

void trim_pool_cache() noexcept {}

void back_off(unsigned /*round*/) noexcept {}

bool os::can_fence_all_threads() noexcept { return true; }

void os::fence_all_threads() noexcept { model::fence_all_threads(); }

bool os::wait_while_equal(model::Atomic<std::uint32_t>& word, std::uint32_t value, Instant deadline) noexcept {
  const model::Site site = model::Site::current();
  word.cell().step(site);
  return word.cell().peek() != value || word.cell().sleep(deadline != Instant::max(), site);
}

void os::wake(model::Atomic<std::uint32_t>& word) noexcept {
  word.cell().step(model::Site::current());
  word.cell().wake(model::Site::current());
}

void* os::Thread::start(const ThreadOptions& /*options*/, std::function<void()> body) {
  void* thread = model::start_thread(std::move(body));
  if (thread == nullptr) throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again));
  return thread;
}

void os::Thread::join() noexcept { model::join_thread(std::exchange(handle_, nullptr)); }

void os::Thread::detach() noexcept { handle_ = nullptr; }

bool os::is_far_ahead(Instant /*time*/) noexcept { return false; }

void os::name_this_thread(const std::string& /*prefix*/, std::size_t /*number*/) noexcept {}

std::uint32_t os::id_of_this_thread() noexcept { return 1; }

bool os::has_lost_threads() noexcept { return false; }

void os::refuse_if_threads_are_lost() {}

void os::check_wait_after_fork(unsigned /*lock_naps*/) noexcept {}

bool os::is_inside_exit() noexcept { return false; }

void os::before_exit(void (* /*function*/)()) noexcept {}

std::size_t os::usable_cpus() { return 2; }

}  // namespace weft::detail

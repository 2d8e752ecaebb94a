// Linux keeps a CPU mask and a priority for each thread. The process's are those of its main thread, whose id is the
// process's: they are what taskset, chrt and renice show and set.
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <string>

#include <weft/scheduler/os.hpp>
#include "cgroup.hpp"
#include "posix.hpp"
#include "thread_name.hpp"

namespace weft::detail::os {
namespace {

using CpuMask = std::array<cpu_set_t, 8>;  // 8192 CPUs, the most that a kernel can be built for.

bool read_process_mask(CpuMask& mask) noexcept { return sched_getaffinity(getpid(), sizeof mask, mask.data()) == 0; }

// From Linux 6.12, a thread that is woken takes the core at once from one with a longer time slice. Its share of the
// time stays the same. The usual slice is 0.7 ms or more, and earlier kernels ignore this.
void shorten_time_slice() noexcept {
  constexpr std::uint64_t kSliceNanoseconds = 600'000;
  struct {  // The first version of sched_attr, which glibc declares only from 2.41.
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 || attributes.policy != SCHED_OTHER) return;
  attributes.runtime = std::min(attributes.runtime, kSliceNanoseconds);
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

// What the system refuses stays as the starter's: with no privilege, a thread may lower its priority but not raise it.
void take_process_mask_and_priority() noexcept {
  if (CpuMask mask{}; read_process_mask(mask)) sched_setaffinity(0, sizeof mask, mask.data());

  int policy = sched_getscheduler(getpid());
  sched_param parameters{};
  errno = 0;
  int nice = getpriority(PRIO_PROCESS, static_cast<id_t>(getpid()));
  if (errno != 0 || policy == -1 || sched_getparam(getpid(), &parameters) != 0) return;
  if ((policy & SCHED_RESET_ON_FORK) != 0) {  // The main thread keeps its privileges to itself.
    policy = SCHED_OTHER;
    parameters = {};
    nice = std::max(nice, 0);
  }
  sched_setscheduler(0, policy, &parameters);
  setpriority(PRIO_PROCESS, 0, nice);
  shorten_time_slice();
}

std::size_t thread_local_bytes() noexcept {
  std::size_t bytes = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* sum) {
        for (int i = 0; i < object->dlpi_phnum; ++i) {
          const auto& segment = object->dlpi_phdr[i];
          if (segment.p_type == PT_TLS) *static_cast<std::size_t*>(sum) += segment.p_memsz + segment.p_align;
        }
        return 0;
      },
      &bytes);
  return bytes;
}

// The folder has two links, and one for each thread.
bool is_only_thread(unsigned /*lock_naps*/) noexcept {
  struct stat tasks{};
  return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3;
}

std::size_t usable_cpus() {
  CpuMask mask{};
  const int allowed = read_process_mask(mask) ? CPU_COUNT_S(sizeof mask, mask.data()) : 1;
  return std::min(static_cast<std::size_t>(allowed), cgroup_cpu_limit("/proc/self/cgroup", "/sys/fs/cgroup"));
}

void name_this_thread(const std::string& prefix, std::size_t number) noexcept {
  pthread_setname_np(pthread_self(), make_thread_name(prefix, number).data());
}

ThreadName name_of_this_thread() noexcept {
  ThreadName name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return name;
}

std::uint32_t id_of_this_thread() noexcept { return static_cast<std::uint32_t>(syscall(SYS_gettid)); }

std::string name_of_thread(std::uint32_t id) {
  std::string name;
  std::getline(std::ifstream("/proc/self/task/" + std::to_string(id) + "/comm"), name);
  return name;
}

bool is_main_thread() noexcept { return syscall(SYS_gettid) == getpid(); }

}  // namespace weft::detail::os

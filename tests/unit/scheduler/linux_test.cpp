// What the scheduler asks of Linux, and what Linux sees of it.
#include <gtest/gtest.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <locale>
#include <set>

#include <weft/scheduler/os.hpp>
#include <weft/scheduler/thread.hpp>
#include "os/cgroup.hpp"
#include "support/helpers.hpp"
#include "tasks.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;
using namespace support;

std::set<std::string> thread_names(const std::string& pool_name) {
  Log names;
  CoroutineScheduler pool({.core_threads = 2, .name = pool_name});
  on_threads(pool, 2, TaskKind::Cpu, [&] {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    names.add(name.data());
  });
  const std::vector<std::string> lines = names.lines();
  return {lines.begin(), lines.end()};
}

TEST(ThreadNames, AreThePoolsAndANumber) {
  EXPECT_EQ(thread_names("db%s"), (std::set<std::string>{"db%s-1", "db%s-2"}));
}

TEST(ThreadNames, KeepTheirNumberWhenTooLong) {
  EXPECT_EQ(thread_names("a-very-long-pool-name"), (std::set<std::string>{"a-very-long-p-1", "a-very-long-p-2"}));
}

/// A pool with all its threads started, and their CPU clocks.
class IdlePool : public testing::Test {
 protected:
  IdlePool() {
    on_threads(pool_, kThreads, TaskKind::Cpu, [&] { pthread_getcpuclockid(pthread_self(), &clocks_.at(known_++)); });
  }

  std::chrono::nanoseconds cpu_time() const {
    std::chrono::nanoseconds sum{};
    for (const clockid_t clock : clocks_) {
      timespec time{};
      EXPECT_EQ(clock_gettime(clock, &time), 0);
      sum += std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
    }
    return sum;
  }

  static constexpr int kThreads = 4;

  std::array<clockid_t, kThreads> clocks_{};
  std::atomic<std::size_t> known_{0};
  CoroutineScheduler pool_{{.core_threads = kThreads}};
};

// A single wake-up would move a clock.
TEST_F(IdlePool, MakesNoWakeUpsAndUsesNoCpu) {
  Latch done;
  Step woken([&] { done.count_down(); });
  on_threads(pool_, 1, TaskKind::Cpu, [&] {
    pool_.dispatch(woken, TaskKind::Cpu, Placement::Woken);  // So that an idle worker has been watching the slots.
    done.wait();
  });
  bool still = false;
  for (int period = 0; period < 100 && !still; ++period) {  // The workers take a moment to fall asleep.
    const auto before = cpu_time();
    std::this_thread::sleep_for(100ms);
    still = cpu_time() == before;
  }
  EXPECT_TRUE(still);
}

// kotlinx.coroutines 840, the CPU burn.
TEST_F(IdlePool, StaysNearlyIdleUnderOneTinyTaskAMillisecond) {
  const auto before = cpu_time();
  const Instant start = Clock::now();
  for (int i = 0; i < 200; ++i) {
    pool_.dispatch([] {});
    std::this_thread::sleep_for(1ms);
  }
  EXPECT_LT(cpu_time() - before, (Clock::now() - start) / 4);
}

int own_cpus() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  return CPU_COUNT(&mask);
}

void pin_this_thread() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
}

TEST(UsableCpus, HonourTheProcesssMaskButAPoolHasTwoPermits) {
  const std::size_t all = usable_cpus();
  std::thread([&] {
    pin_this_thread();
    EXPECT_EQ(usable_cpus(), all);
  }).join();

  cpu_set_t before;
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  pin_this_thread();
  EXPECT_EQ(usable_cpus(), 1U);
  EXPECT_EQ(default_core_threads(), 2U);
  sched_setaffinity(0, sizeof before, &before);
}

TEST(Workers, HaveTheMaskAndPriorityOfTheProcessNotOfTheirStarter) {
  const int cpus = own_cpus();
  const int policy = sched_getscheduler(0);
  const int nice = getpriority(PRIO_PROCESS, 0);
  std::thread([&] {
    pin_this_thread();
    const sched_param none{};
    sched_setscheduler(0, SCHED_BATCH, &none);
    setpriority(PRIO_PROCESS, 0, 19);
    const bool may_raise_priority = setpriority(PRIO_PROCESS, 0, nice) == 0;
    setpriority(PRIO_PROCESS, 0, 19);
    CoroutineScheduler pool;
    on_threads(pool, 1, TaskKind::Cpu, [&] {
      EXPECT_EQ(own_cpus(), cpus);
      EXPECT_EQ(sched_getscheduler(0), policy);
      EXPECT_EQ(getpriority(PRIO_PROCESS, 0), may_raise_priority ? nice : 19);
    });
  }).join();
}

/// In nanoseconds. Zero before Linux 6.12, and under emulators that do not know the call.
std::uint64_t own_time_slice() {
  std::array<std::uint64_t, 6> attributes{};  // A sched_attr.
  syscall(SYS_sched_getattr, 0, attributes.data(), sizeof attributes, 0);
  return attributes[3];
}

TEST(Workers, HaveAShorterTimeSliceThanOtherThreads) {
  const std::uint64_t usual = own_time_slice();
  if (usual == 0 || sched_getscheduler(0) != SCHED_OTHER) GTEST_SKIP() << "threads have no slices of their own here";
  CoroutineScheduler pool;
  on_threads(pool, 1, TaskKind::Cpu, [&] { EXPECT_LT(own_time_slice(), usual); });
  EXPECT_EQ(own_time_slice(), usual);
}

TEST(CoarseClock, CallsOnlyADistantTimeFarAhead) {
  EXPECT_TRUE(detail::os::is_far_ahead(Clock::now() + 1h));
  EXPECT_TRUE(detail::os::is_far_ahead(Instant::max()));
  EXPECT_FALSE(detail::os::is_far_ahead(Clock::now()));
  EXPECT_FALSE(detail::os::is_far_ahead(Instant::min()));
}

std::size_t stack_of_a_worker(const SchedulerOptions& options) {
  std::size_t size = 0;
  CoroutineScheduler pool(options);
  on_threads(pool, 1, TaskKind::Cpu, [&] {
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_destroy(&attributes);
  });
  return size;
}

TEST(Workers, HaveTheStackThatWasAskedForWhateverTheSystemsDefault) {
  constexpr std::size_t kMegabyte = 1 << 20;
  pthread_attr_t defaults;
  std::size_t usual = 0;
  pthread_getattr_default_np(&defaults);
  pthread_attr_getstacksize(&defaults, &usual);
  const auto set_default = [&](std::size_t size) {
    pthread_attr_setstacksize(&defaults, size);
    pthread_setattr_default_np(&defaults);
  };
  set_default(2 * kMegabyte);
  EXPECT_GE(stack_of_a_worker({}), 8 * kMegabyte);
  EXPECT_GE(stack_of_a_worker({.stack_size = 20 * kMegabyte}), 20 * kMegabyte);
  set_default(100 * kMegabyte);
  EXPECT_GE(stack_of_a_worker({}), 100 * kMegabyte);
  EXPECT_LT(stack_of_a_worker({.stack_size = kMegabyte}), 100 * kMegabyte);
  set_default(usual);
  pthread_attr_destroy(&defaults);
}

bool is_blocked(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

TEST(Signals, ReachNoThreadButAWorkerWhichHasTheMaskOfTheProgramsOwnThread) {
  std::thread([] {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGUSR2);
    pthread_sigmask(SIG_SETMASK, &one, nullptr);
    detail::os::Thread({}, [] {
      EXPECT_TRUE(is_blocked(SIGTERM));
      EXPECT_FALSE(is_blocked(SIGSEGV));
      CoroutineScheduler pool;
      on_threads(pool, 1, TaskKind::Cpu, [] {
        EXPECT_FALSE(is_blocked(SIGTERM));
        EXPECT_TRUE(is_blocked(SIGUSR2));
      });
    }).join();
    EXPECT_FALSE(is_blocked(SIGTERM));
  }).join();
}

class Cgroup : public testing::Test {
 protected:
  ~Cgroup() override { std::filesystem::remove_all(root_); }

  void write(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories((root_ / file).parent_path());
    std::ofstream(root_ / file) << text;
  }

  std::size_t limit(const std::string& membership) const {
    write("membership", membership);
    return detail::os::cgroup_cpu_limit(root_ / "membership", root_);
  }

  const std::filesystem::path root_ = testing::TempDir() + "weft-cgroup-" + std::to_string(getpid());
};

TEST_F(Cgroup, V2QuotaIsRoundedUp) {
  write("app/cpu.max", "250000 100000\n");
  EXPECT_EQ(limit("0::/app\n"), 3U);
}

TEST_F(Cgroup, IsReadRightlyWhereASpaceSeparatesThousands) {
  struct French : std::numpunct<char> {
    char do_thousands_sep() const override { return ' '; }
    std::string do_grouping() const override { return "\3"; }
  };
  write("cpu.max", "200000 100000\n");
  const std::locale before = std::locale::global(std::locale(std::locale(), new French));
  EXPECT_EQ(limit("0::/\n"), 2U);
  std::locale::global(before);
}

TEST_F(Cgroup, TheTightestAncestorCounts) {
  write("cpu.max", "800000 100000\n");
  write("a/cpu.max", "200000 100000\n");
  write("a/b:c/cpu.max", "max 100000\n");
  EXPECT_EQ(limit("0::/a/b:c\n"), 2U);
}

TEST_F(Cgroup, AContainerSeesItsOwnAtTheRoot) {
  write("cpu.max", "50000 100000\n");
  EXPECT_EQ(limit("0::/\n"), 1U);
  EXPECT_EQ(limit("0::/a/path/of/the/host"), 1U);
}

TEST_F(Cgroup, V1ReadsOnlyTheCpuController) {
  write("cpu/app/cpu.cfs_quota_us", "400000\n");
  write("cpu/app/cpu.cfs_period_us", "100000\n");
  write("cpu/other/cpu.cfs_quota_us", "100000\n");
  write("cpu/other/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(limit("5:cpuset:/other\n4:cpu,cpuacct:/app\n"), 4U);
}

TEST_F(Cgroup, NoQuotaOrNonsenseMeansNoLimit) {
  write("cpu/cpu.cfs_quota_us", "-1\n");
  write("cpu/cpu.cfs_period_us", "100000\n");
  write("zero/cpu.max", "100000 0\n");
  EXPECT_EQ(limit("4:cpu:/\n"), SIZE_MAX);
  EXPECT_EQ(limit("0::/zero\n"), SIZE_MAX);
  EXPECT_EQ(limit("nonsense"), SIZE_MAX);
  EXPECT_EQ(detail::os::cgroup_cpu_limit(root_ / "missing", root_), SIZE_MAX);
}

}  // namespace
}  // namespace weft

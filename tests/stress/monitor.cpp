#include "monitor.hpp"

#include <unistd.h>

#include <array>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <set>
#include <weft/debug/dump.hpp>

// NOLINTBEGIN(clang-diagnostic-reserved-identifier,readability-identifier-naming): the sanitizers' interface.
extern "C" [[gnu::weak]] void __sanitizer_set_death_callback(void (*callback)());
extern "C" const char* __tsan_default_options() { return "halt_on_error=1"; }
// NOLINTEND(clang-diagnostic-reserved-identifier,readability-identifier-naming)

namespace stress {
namespace {

using namespace std::chrono_literals;
using weft::Clock;

constexpr auto kTick = 200ms;
constexpr const char* kHang = "a round hangs";

const bool kOnTerminal = isatty(STDERR_FILENO) != 0;
const weft::Instant kStart = Clock::now();

std::uint64_t first_seed = 0;
std::atomic<const char*> if_time_runs_out{kHang};
std::array<char, 256> how_to_repeat{};  // Ready for a signal handler.

std::recursive_mutex mutex;  // For the two below, and for output. Whoever reports a fault keeps it.
std::set<const weft::CoroutineScheduler*> pools;
std::chrono::milliseconds round_age;  // Counted in ticks, so that a process that was suspended has not hung.

std::string summary() {
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - kStart);
  using std::to_string;
  return to_string(seconds.count()) + " s, seed " + to_string(first_seed) + ", " + to_string(totals.rounds) +
         " rounds, " + to_string(totals.tasks) + " tasks, " + to_string(totals.failures) + " failures traced, " +
         to_string(totals.elements) + " elements, " + to_string(totals.pauses) + " pauses";
}

void erase_progress() {
  if (kOnTerminal) std::fputs("\r\033[K", stderr);
}

void print_summary(const char* verdict) {
  std::printf("weft-stress: %s: %s\n", verdict, summary().c_str());
  std::fflush(stdout);
}

void print_how_to_repeat() {
  const std::string_view text(how_to_repeat.data());
  [[maybe_unused]] const auto written = write(STDERR_FILENO, text.data(), text.size());
}

extern "C" void on_crash(int signal) {
  print_how_to_repeat();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void begin_report(std::string_view what) {
  mutex.lock();
  erase_progress();
  std::fprintf(stderr, "weft-stress: fault: %s\n", std::string(what).c_str());
  print_how_to_repeat();
}

[[noreturn]] void end_report() {
  print_summary("FAULT");
  std::_Exit(1);
}

[[noreturn]] void report_hang() {
  begin_report(if_time_runs_out.load());
  for (const weft::CoroutineScheduler* pool : pools) std::fputs(pool->describe().c_str(), stderr);
  alarm(10);  // The dump takes the jobs' locks, and the hang may be on one of those.
  weft::dump_coroutines(std::cerr);
  end_report();
}

void watch(const std::stop_token& stop, std::chrono::duration<double> patience) {
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  while (!stopped.wait_for(lock, stop, kTick, [&] { return stop.stop_requested(); })) {
    round_age += kTick;
    if (round_age > patience) report_hang();
    erase_progress();
    if (kOnTerminal) std::fputs(summary().c_str(), stderr);
  }
}

}  // namespace

void fault(std::string_view what) {
  begin_report(what);
  end_report();
}

Watchdog::Watchdog(std::uint64_t seed, std::chrono::duration<double> patience) {
  first_seed = seed;
  std::signal(SIGABRT, on_crash);
  if (__sanitizer_set_death_callback != nullptr) {
    __sanitizer_set_death_callback(print_how_to_repeat);
  } else {
    for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGTRAP}) std::signal(signal, on_crash);
  }
  thread_ = std::jthread(watch, patience);
}

Watchdog::~Watchdog() {
  thread_ = {};
  erase_progress();
  print_summary("no fault");
}

void Watchdog::begin_round(const std::string& flags) {
  const std::lock_guard lock(mutex);
  std::snprintf(how_to_repeat.data(), how_to_repeat.size(), "to run that round again: weft-stress %s\n", flags.c_str());
  round_age = {};
}

void Watchdog::await_zero(const std::atomic<int>& count, const char* otherwise) {
  if_time_runs_out = otherwise;
  while (count.load() != 0) std::this_thread::sleep_for(50us);
  if_time_runs_out = kHang;
}

WatchedPool::WatchedPool(const weft::CoroutineScheduler& pool) : pool_(pool) {
  const std::lock_guard lock(mutex);
  pools.insert(&pool_);
}

WatchedPool::~WatchedPool() {
  const std::lock_guard lock(mutex);
  pools.erase(&pool_);
}

}  // namespace stress

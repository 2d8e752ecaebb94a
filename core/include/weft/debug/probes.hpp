// A user's callbacks for the events of every coroutine's life, as Kotlin's debug probes. See docs/observing.md.
#pragma once

#include <cstddef>
#include <functional>
#include <source_location>
#include <string_view>
#include <weft/continuation/context.hpp>
#include <weft/continuation/result.hpp>

namespace weft {

/// The coroutine that a probe is told about: one made by launch(), async(), run_blocking() or the like, or a branch of
/// await_all() or race(). A scope such as with_context() is part of the coroutine that awaits it.
/// Valid only during the call.
class CoroutineInfo {
 public:
  CoroutineInfo(const CoroutineInfo&) = delete;
  CoroutineInfo& operator=(const CoroutineInfo&) = delete;

  /// Differs from that of every other live coroutine. A later one may get it again.
  const void* id() const noexcept { return id_; }
  /// The Name in its context, or empty.
  std::string_view name() const noexcept { return name_; }
  /// Where it was launched.
  const std::source_location& site() const noexcept { return site_; }
  /// The context that it was launched with, less the Job. Empty in `suspended`, by when it may have ended elsewhere.
  virtual Context context() const = 0;

 protected:
  CoroutineInfo(const void* id, std::string_view name, std::source_location site) noexcept
      : id_(id), name_(name), site_(site) {}
  ~CoroutineInfo() = default;

 private:
  const void* id_;
  std::string_view name_;
  std::source_location site_;
};

/// Any may be left out. They are called on many threads at once, and must not wait for a coroutine. What one of them
/// causes on its own thread is not reported, and what it throws is printed on standard error.
struct ProbeCallbacks {
  /// On the thread that launches it, before any of the others.
  std::function<void(const CoroutineInfo&)> created = nullptr;
  /// On the thread that ends its wait, starts it if it is lazy, or moves it to another dispatcher. Not for a yield.
  std::function<void(const CoroutineInfo&)> woken = nullptr;
  /// This thread starts it, or goes on with it. Either `suspended` or `completed` follows on the same thread.
  std::function<void(const CoroutineInfo&)> resumed = nullptr;
  /// This thread has left it. Another thread may already have resumed it, or even completed it.
  std::function<void(const CoroutineInfo&)> suspended = nullptr;
  /// Its block has ended like this, or never will start. Its job may still wait for children.
  std::function<void(const CoroutineInfo&, const Outcome&)> completed = nullptr;
};

/// While it exists, its callbacks hear of every coroutine in the process. It may be made and destroyed at any time and
/// on any thread; coroutines that are already live are reported from their next event.
class [[nodiscard("the callbacks are installed only while this exists")]] Probes {
 public:
  /// How many can exist at once. A Trace is one.
  static constexpr std::size_t kMost = 8;

  /// Throws std::length_error if there are kMost already.
  explicit Probes(ProbeCallbacks callbacks);
  Probes(const Probes&) = delete;
  Probes& operator=(const Probes&) = delete;
  /// Waits for the callbacks that are running on other threads. None begins afterwards.
  ~Probes();

 private:
  std::size_t slot_;
};

}  // namespace weft

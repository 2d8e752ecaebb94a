// Reads the job tree while the program runs. All that a dump knows of the layout of jobs and frames is here.
//
// The walk holds the lock of the job that it is at and of each ancestor, which keeps them alive. It takes no reference,
// so it never changes when, or on which thread, a job's result is destroyed.
//
// Frames belong to whichever thread runs them. A job's can be read only if one of these keeps every thread away:
//
//   it has a Scoped child   it goes on only after that child has left it, which takes its lock, since no job becomes
//                           cached during a pause;
//   it is suspended         it goes on only through take_up(), where a LoopPause stops it;
//   it is queued            the same, provided that every thread has passed a fence since the pause began.
//
// Any other job with a block is running.
#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <weft/continuation/wait.hpp>
#include <weft/job/roots.hpp>
#include <weft/scheduler/os.hpp>
#include <weft/sync/semaphore.hpp>

#include "continuation/decision.hpp"
#include "continuation/state_lock.hpp"
#include "debug/snapshot.hpp"
#include "dispatch/limited_dispatcher.hpp"

namespace weft::detail {
namespace {

constexpr WaitWords kForChildren{"children", "waits for its children"};
constexpr WaitWords kForScope{"scope", "waits for the scope below"};
constexpr WaitWords kForBranches{"branches", "waits for the branches below"};
constexpr WaitWords kForCallback{"callback", "waits for a callback"};
constexpr WaitWords kForFirmCallback{"uncancellable_callback", "waits for a callback, even if cancelled"};
constexpr WaitWords kForIo{"io", "waits for I/O, which can be cancelled"};
constexpr WaitWords kForDelay{"delay", "waits in a delay of"};
constexpr WaitWords kForCancellation{"cancellation", "waits to be cancelled"};
constexpr WaitWords kForJob{"job", "waits for"};
constexpr WaitWords kForSend{"send", "waits to send to", "channel"};
constexpr WaitWords kForReceive{"receive", "waits to receive from", "channel"};
constexpr WaitWords kForSelect{"select", "waits in a select"};
constexpr WaitWords kForMutex{"mutex", "waits to lock", "mutex"};
constexpr WaitWords kForSemaphore{"semaphore", "waits for a permit of", "semaphore"};
constexpr WaitWords kForEmit{"emit", "waits for room in", "flow buffer"};
constexpr WaitWords kForCollect{"collect", "waits for an element from", "flow buffer"};
constexpr WaitWords kForClose{"close", "waits for the close of", "flow buffer"};
constexpr WaitWords kForPublish{"hot_emit", "waits for the slowest subscriber of", "hot flow"};
constexpr WaitWords kForSubscribe{"hot_collect", "waits for an element from", "hot flow"};
constexpr WaitWords kForParallel{"parallel", "waits for a parallel algorithm"};
constexpr WaitWords kForBatch{"batch", "waits for a batch from", "channel"};
constexpr WaitWords kForReadLock{"shared_lock", "waits to share", "shared mutex"};
constexpr WaitWords kForWriteLock{"exclusive_lock", "waits to lock", "shared mutex"};
constexpr WaitWords kForRateLimiter{"rate_limit", "waits for tokens of", "rate limiter"};
constexpr WaitWords kForTicker{"tick", "waits for a tick of", "ticker"};
constexpr WaitWords kForResourcePool{"lease", "waits for a lease from", "resource pool"};
constexpr WaitWords kForLoad{"load", "waits for the end of", "shared load"};

const WaitWords& words_for(WaitTarget::Kind kind) {
  using enum WaitTarget::Kind;
  switch (kind) {
    case Callback:
      break;
    case Io:
      return kForIo;
    case Delay:
      return kForDelay;
    case Cancellation:
      return kForCancellation;
    case Job:
      return kForJob;
    case Send:
      return kForSend;
    case Receive:
      return kForReceive;
    case Select:
      return kForSelect;
    case Mutex:
      return kForMutex;
    case Semaphore:
      return kForSemaphore;
    case Emit:
      return kForEmit;
    case Collect:
      return kForCollect;
    case Close:
      return kForClose;
    case Publish:
      return kForPublish;
    case Subscribe:
      return kForSubscribe;
    case Parallel:
      return kForParallel;
    case Batch:
      return kForBatch;
    case ReadLock:
      return kForReadLock;
    case WriteLock:
      return kForWriteLock;
    case RateLimiter:
      return kForRateLimiter;
    case Ticker:
      return kForTicker;
    case ResourcePool:
      return kForResourcePool;
    case Load:
      return kForLoad;
  }
  return kForCallback;
}

std::string_view kind_of_job(const JobCore& job) {
  if (job.is(JobCore::kScoped) && job.is(JobCore::kConcurrent)) return "branch";
  if (!job.is(JobCore::kScoped) && job.is(JobCore::kSupervisor)) return "OwnedScope";
  if (!job.is(JobCore::kScoped)) return job.is(JobCore::kBackground) ? "background coroutine" : "coroutine";
  if (job.is(JobCore::kShielded)) return "non_cancellable";
  return job.is(JobCore::kSupervisor) ? "supervisor_scope" : "scope";
}

// Such as the frame that weft wraps around the block of `launch(delay(1s))`.
bool is_in_weft(const std::source_location& site) {
  const std::string_view file = site.file_name();
  return file.find("include/weft/") != std::string_view::npos ||
         file.starts_with(std::string_view(weft_source_folder.text, weft_source_folder.size));
}

// It calls nothing that a user's dispatcher can override.
std::string name_of_dispatcher(const DispatcherCore& outermost) {
  std::string views;
  const DispatcherCore* dispatcher = &outermost;
  while (typeid(*dispatcher) == typeid(LimitedDispatcher)) {
    const auto& view = static_cast<const LimitedDispatcher&>(*dispatcher);
    views.insert(0, ".limited_parallelism(" + std::to_string(view.limit()) + ")");
    dispatcher = &base_of(view.next());
  }
  if (const char* label = dispatcher->report_label()) return label + views;
  const char* mangled = typeid(*dispatcher).name();
  const std::unique_ptr<char, decltype(&std::free)> type(abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr),
                                                         &std::free);
  return (type ? type.get() : mangled) + views;
}

std::mutex& inspection_mutex() noexcept {
  static Undying<std::mutex> mutex;
  return mutex.value;
}

}  // namespace

/// While one exists, no coroutine is resumed.
class Inspector {
 public:
  explicit Inspector(const JobFilter& filter) : filter_(filter) {}

  void wait_for_running(Duration patience) const {
    const Instant deadline = patience.after(Clock::now());
    while (Clock::now() < deadline && any_is_running()) std::this_thread::sleep_for(std::chrono::microseconds(500));
  }

  bool any_is_at_work() const {
    bool found = false;
    walk([&](JobCore& job, std::size_t /*depth*/) {
      if (!is_wanted(job)) return;
      const Phase phase = phase_of(job);
      found = found || phase == Phase::Running || phase == Phase::Queued || phase == Phase::Completing ||
              (phase == Phase::InWait && job.wait_->target().kind == WaitTarget::Kind::Delay);
    });
    return found;
  }

  std::vector<JobRecord> read_all() {
    std::vector<JobRecord> records;
    std::vector<std::optional<std::size_t>> path;  // For each depth, the record that jobs at that depth belong under.
    walk([&](JobCore& job, std::size_t depth) {
      path.resize(depth + 1);
      if (!is_wanted(job)) return path.push_back(path.back());
      records.push_back(read(job));
      records.back().parent = path.back();
      path.emplace_back(records.size() - 1);
    });
    return records;
  }

 private:
  enum class Phase : std::uint8_t {
    New,
    Open,
    Completing,
    ForChildren,
    ForScope,
    ForBranches,
    ForCallback,
    InWait,
    Queued,
    Running
  };

  /// Holds the locks from a root down to `job`.
  struct LockedPath {
    explicit LockedPath(JobCore& root) noexcept { descend(root); }
    LockedPath(const LockedPath&) = delete;
    LockedPath& operator=(const LockedPath&) = delete;
    ~LockedPath() {
      while (job != nullptr) ascend();
    }

    void descend(JobCore& child) noexcept {
      StateLock::lock_shared(child);
      job = &child;
    }
    void ascend() noexcept { StateLock::unlock_unchanged(*std::exchange(job, job->parent_)); }

    JobCore* job = nullptr;
  };

  template <class Visit>
  static void walk(Visit visit) {
    for (JobCore* root : root_jobs()) {
      LockedPath path(*root);
      std::size_t depth = 0;
      for (JobCore* next = root->children_.front(); next != nullptr || depth != 0;) {
        if (next != nullptr) {
          path.descend(*next);
          visit(*next, depth++);
          next = next->children_.front();
        } else {
          next = path.job->parent_->children_.after(*path.job);
          path.ascend();
          --depth;
        }
      }
    }
  }

  bool is_wanted(const JobCore& job) const {
    return !job.is(JobCore::kCompleted) && !job.is(JobCore::kCohort) && !job.is_cached() && (!filter_ || filter_(job));
  }

  bool any_is_running() const {
    bool found = false;
    walk([&](JobCore& job, std::size_t /*depth*/) {
      found = found || (is_wanted(job) && phase_of(job) == Phase::Running);
    });
    return found;
  }

  static Phase phase_of(JobCore& job) {
    if (job.is(JobCore::kUnstarted)) return Phase::New;
    if (job.is(JobCore::kOpen)) return Phase::Open;
    if (job.is(JobCore::kSealed)) return Phase::Completing;
    if (job.is(JobCore::kBodyDone)) return Phase::ForChildren;
    for (const JobCore* child = job.children_.front(); child != nullptr; child = job.children_.after(*child)) {
      if (!child->is(JobCore::kScoped) || child->is_cached()) continue;
      return child->is(JobCore::kConcurrent) ? Phase::ForBranches : Phase::ForScope;
    }
    const Coroutine::Queued queued = job.queued();
    if (queued != Coroutine::Queued::No && queued != Coroutine::Queued::Cached) return Phase::Queued;
    if (job.is(Decision::kSuspended)) {
      if (job.is(Decision::kCancellable) && job.wait_->target().kind == WaitTarget::Kind::Io) return Phase::InWait;
      if (job.awaits_callback()) return Phase::ForCallback;
      if (job.is(Decision::kCancellable)) return Phase::InWait;
    }
    return Phase::Running;
  }

  JobRecord read(JobCore& job) {
    JobRecord record;
    record.address = &job;
    record.kind = kind_of_job(job);
    record.cancelled = job.is_cancelled();
    if (const Name* name = job.elements() != nullptr ? job.elements()->find<Name>() : nullptr)
      record.name = name->value;
    const auto [known, is_new] = dispatcher_names_.try_emplace(&job.dispatcher());
    if (is_new) known->second = name_of_dispatcher(job.dispatcher());
    record.dispatcher = known->second;
    if (!is_in_weft(job.site())) record.site = job.site();
    read_phase(job, record);
    return record;
  }

  void read_phase(JobCore& job, JobRecord& record) const {
    record.state = "suspended";
    switch (phase_of(job)) {
      case Phase::New:
        record.state = "new";
        return;
      case Phase::Open:
        record.state = "open";
        return;
      case Phase::Completing:
        record.state = "completing";
        return;
      case Phase::Running:
        record.state = "running";
        record.thread = job.thread_.load();
        return;
      case Phase::ForChildren:
        record.wait = &kForChildren;
        return;
      case Phase::ForScope:
        record.wait = &kForScope;
        break;
      case Phase::ForBranches:
        record.wait = &kForBranches;
        break;
      case Phase::ForCallback:
        record.wait = &kForFirmCallback;
        break;
      case Phase::InWait:
        read_target(job.wait_->target(), record);
        // A wait that is being withdrawn no longer keeps its mutex alive.
        if (record.wait == &kForMutex && !job.is(Decision::kPinned)) {
          record.holder = static_cast<const JobCore*>(static_cast<const PermitSource*>(record.object)->holder());
        }
        break;
      case Phase::Queued:
        record.state = "queued";
        if (!has_fenced_) return;
        break;
    }
    for (const Frame* frame = job.top_; frame != nullptr; frame = frame->caller()) {
      if (!is_in_weft(frame->await_site)) record.awaits.push_back(frame->await_site);
    }
  }

  static void read_target(const WaitTarget& target, JobRecord& record) {
    record.wait = &words_for(target.kind);
    record.object = target.object;
    if (target.kind == WaitTarget::Kind::Delay) record.delay_nanoseconds = target.nanoseconds;
    // The Wait holds a reference to it.
    if (target.kind == WaitTarget::Kind::Job) record.object_site = static_cast<const JobCore*>(target.object)->site();
  }

  const JobFilter& filter_;
  std::unordered_map<const DispatcherCore*, std::string> dispatcher_names_;
  const std::lock_guard<std::mutex> turn_{inspection_mutex()};
  const LoopPause pause_;
  const bool has_fenced_ = os::can_fence_all_threads() && (os::fence_all_threads(), true);
};

// Twice, since one that was running may have resumed another that the first walk had passed. That stays queued.
bool any_is_at_work(const JobFilter& filter) {
  const Inspector inspector(filter);
  return inspector.any_is_at_work() || inspector.any_is_at_work();  // NOLINT(misc-redundant-expression)
}

std::vector<JobRecord> inspect_jobs(Duration patience, const JobFilter& filter) {
  Inspector inspector(filter);
  inspector.wait_for_running(patience);
  return inspector.read_all();
}

}  // namespace weft::detail

#pragma once

#include <cstdint>
#include <memory>
#include <source_location>
#include <utility>
#include <weft/builders/block.hpp>
#include <weft/job/deferred.hpp>

namespace weft {

/// When a child that is launched first runs.
enum class Start : std::uint8_t {
  Default,       ///< Dispatched at once. If it is cancelled before it runs, its block never does.
  Lazy,          ///< Dispatched by the first start(), join() or await.
  Atomic,        ///< As Default, but its block starts even if it has been cancelled.
  Undispatched,  ///< Runs on the calling thread up to its first suspension, even if it has been cancelled.
};

/// Where coroutines are launched. They become children of the scope's job and inherit its context: it completes only
/// after them, cancels them with it, and fails with them unless it supervises. A shared handle, safe to copy and to
/// use from any thread at any time; launching in a finished scope gives a cancelled job whose block never runs.
class Scope {
  using Site = std::source_location;

 public:
  /// An empty handle. Using one throws std::logic_error.
  Scope() = default;
  Scope(const Scope& other) noexcept : Scope(detail::Ref(other.job_)) {}
  Scope& operator=(const Scope& other) noexcept {  // NOLINT(bugprone-unhandled-self-assignment): Ref handles it.
    owned_ = detail::Ref(other.job_);
    job_ = other.job_;
    return *this;
  }
  ~Scope() = default;

  /// Starts a child. A failure that no parent takes goes to the context's ExceptionHandler.
  template <class B>
  Job launch(B block, Site site = Site::current()) const {
    return detail::Access<Job>::make(
        spawn(nullptr, Start::Default, std::move(block), detail::JobCore::kLaunched, site));
  }
  template <class B>
  Job launch(Start start, B block, Site site = Site::current()) const {
    return detail::Access<Job>::make(spawn(nullptr, start, std::move(block), detail::JobCore::kLaunched, site));
  }
  template <class B>
  Job launch(const Context& context, B block, Site site = Site::current()) const {
    return detail::Access<Job>::make(
        spawn(&context, Start::Default, std::move(block), detail::JobCore::kLaunched, site));
  }
  template <class B>
  Job launch(const Context& context, Start start, B block, Site site = Site::current()) const {
    return detail::Access<Job>::make(spawn(&context, start, std::move(block), detail::JobCore::kLaunched, site));
  }

  /// Starts a child that serves the others, such as a heartbeat. It is cancelled once the scope's block and all its
  /// other children have ended, and then waited for. Throws std::logic_error for global_scope(), which never ends.
  template <class B>
  Job launch_background(B block, Site site = Site::current()) const {
    return launch_background(Context(), Start::Default, std::move(block), site);
  }
  template <class B>
  Job launch_background(Start start, B block, Site site = Site::current()) const {
    return launch_background(Context(), start, std::move(block), site);
  }
  template <class B>
  Job launch_background(const Context& context, B block, Site site = Site::current()) const {
    return launch_background(context, Start::Default, std::move(block), site);
  }
  template <class B>
  Job launch_background(const Context& context, Start start, B block, Site site = Site::current()) const {
    ending_core("launch_background()");
    constexpr detail::KindBits kKind = detail::JobCore::kLaunched | detail::JobCore::kBackground;
    return detail::Access<Job>::make(spawn(&context, start, std::move(block), kKind, site));
  }

  /// Starts a child whose value can be awaited. Its failure fails this scope too, unless that supervises.
  template <class B>
  auto async(B block, Site site = Site::current()) const {
    return detail::Access<Job>::make<Deferred<detail::BlockValue<B>>>(
        spawn(nullptr, Start::Default, std::move(block), {}, site));
  }
  template <class B>
  auto async(Start start, B block, Site site = Site::current()) const {
    return detail::Access<Job>::make<Deferred<detail::BlockValue<B>>>(
        spawn(nullptr, start, std::move(block), {}, site));
  }
  template <class B>
  auto async(const Context& context, B block, Site site = Site::current()) const {
    return detail::Access<Job>::make<Deferred<detail::BlockValue<B>>>(
        spawn(&context, Start::Default, std::move(block), {}, site));
  }
  template <class B>
  auto async(const Context& context, Start start, B block, Site site = Site::current()) const {
    return detail::Access<Job>::make<Deferred<detail::BlockValue<B>>>(
        spawn(&context, start, std::move(block), {}, site));
  }

  /// Makes an object that children may borrow: it is destroyed after the last of them, newest first.
  /// Throws std::logic_error if the scope has finished, or never will.
  template <class T, class... Args>
  T& make(Args&&... args) const {
    struct Resource final : detail::Hook, detail::Pooled {
      explicit Resource(Args&&... given) : object(std::forward<Args>(given)...) {}
      void job_ended(detail::JobCore& /*job*/) noexcept override { delete this; }
      bool is_resource() const noexcept override { return true; }
      T object;
    };
    auto resource = std::make_unique<Resource>(std::forward<Args>(args)...);
    keep(*resource);
    return resource.release()->object;
  }

  /// Throws std::logic_error for global_scope(), which has no job. So does cancel().
  Job job() const;
  /// Cancels the scope's job, and so its block and all its children.
  void cancel() const { job().cancel(); }
  /// False once it is cancelled. A block that never suspends can poll this.
  bool is_active() const { return core().is_active(); }
  Context context() const;

 protected:
  explicit Scope(detail::Ref<detail::JobCore> job) noexcept : job_(job.get()), owned_(std::move(job)) {}

  detail::JobCore& core() const {
    if (job_ == nullptr) [[unlikely]] {
      detail::throw_empty("Scope");
    }
    return *job_;
  }

 private:
  friend struct detail::Access<Scope>;

  template <class B>
  WEFT_ALWAYS_INLINE detail::Handle<detail::ResultJob<detail::BlockValue<B>>> spawn(const Context* context, Start start,
                                                                                    B&& block, detail::KindBits kind,
                                                                                    Site site) const {
    using detail::JobCore;
    JobCore& parent = core();
    if (start == Start::Atomic || start == Start::Undispatched) kind = kind | JobCore::kRunsAlways;
    const detail::StateBits state = start == Start::Lazy ? JobCore::kUnstarted : detail::StateBits{};
    auto child =
        detail::Handle<detail::BlockJob<B>>::adopt(new detail::BlockJob<B>(std::forward<B>(block), kind, state, site));
    if (context == nullptr && start == Start::Default) {
      start_child(*child, parent);
    } else {
      start_child(*child, parent, context, start);
    }
    return child;
  }

  static void start_child(detail::JobCore& child, detail::JobCore& parent) noexcept;
  static void start_child(detail::JobCore& child, detail::JobCore& parent, const Context* context, Start start);
  detail::JobCore& ending_core(const char* function) const;
  void keep(detail::Hook& resource) const;

  detail::JobCore* job_ = nullptr;
  detail::Ref<detail::JobCore> owned_;
};

template <>
struct detail::Access<Scope> {
  /// For a job that outlives the result.
  static Scope of(JobCore& job) noexcept {
    Scope scope;
    borrow(scope, job);
    return scope;
  }
  static JobCore& core(const Scope& scope) { return scope.core(); }
  /// The Scope that a block is given lives inside its job, so it holds no reference. Its copies do.
  static void borrow(Scope& scope, JobCore& job) noexcept { scope.job_ = &job; }
  /// Starts a job of another type as launch() does with Start::Undispatched.
  static void start_here(JobCore& job, const Scope& scope) {
    Scope::start_child(job, scope.core(), nullptr, Start::Undispatched);
  }
  /// A lazy async() with more bits to its kind.
  template <class B>
  static auto spawn_lazy(const Scope& scope, const Context& context, B block, KindBits kind,
                         std::source_location site) {
    return scope.spawn(&context, Start::Lazy, std::move(block), kind, site);
  }
};

/// The scope of coroutines with no parent, on Dispatchers::Default. Nothing waits for them or cancels them, so they
/// must own all that they use.
Scope global_scope();

}  // namespace weft

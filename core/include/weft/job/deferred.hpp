#pragma once

#include <concepts>
#include <exception>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>
#include <weft/continuation/copyable.hpp>
#include <weft/job/job.hpp>

namespace weft {
namespace detail {

template <class T>
class WEFT_MUST_AWAIT Await final : public Operation<T>, public ValueWait {
 public:
  explicit Await(Handle<> job) noexcept : ValueWait(std::move(job)) {}

  void gave_way(Frame& caller) noexcept {
    bind(caller);
    waited_ = true;
  }

  Result<T> finish() {
    if (!has_value()) [[unlikely]] {
      return Result<T>::from_exception(error());
    }
    return take(*job_);
  }

  /// The value of a job that has completed well, for one who holds a handle.
  static Result<T> take(JobCore& job) {
    Result<T>& result = static_cast<ResultJob<T>&>(job).result;
    if constexpr (std::is_void_v<T> || std::is_trivially_copy_constructible_v<T>) {
      return result;
    } else if constexpr (is_copyable<T>()) {
      if (job.has_one_handle()) return std::move(result);
      return result;
    } else {
      if (!job.note(JobCore::kConsumed).is(JobCore::kConsumed)) return std::move(result);
      return Result<T>::from_exception(make_failure<AlreadyConsumed>());
    }
  }
};

template <class T>
class CompletableJob final : public ResultJob<T> {
 public:
  explicit CompletableJob(std::source_location site) noexcept
      : ResultJob<T>({}, JobCore::kOpen | JobCore::kRetired, site) {}
  ~CompletableJob() override { this->end_unreachable(); }
};

}  // namespace detail

/// A Job that is awaited for its value: `co_await deferred` starts it if it is lazy, and gives the value or throws the
/// failure, or AwaitedCancelled. A copyable value is copied, or moved from a sole rvalue handle. A move-only value goes
/// to the first awaiter, and later ones get AlreadyConsumed. A failure that no parent takes and nobody awaits goes to
/// the process-wide handler when the last handle goes.
template <class T = void>
class Deferred : public Job {
 public:
  Deferred() = default;

  /// What an await would give or throw, if the job has completed; else an empty optional. For a void job it is a bool,
  /// and for a reference a pointer. From any thread. It does not start a lazy job.
  [[nodiscard]] auto try_get() const {
    const auto get = [this]() -> T {
      const detail::Handle<> job(&core());  // With a second handle, the value is copied.
      if (job->is_cancelled()) detail::throw_error_of(*job);
      return detail::Await<T>::take(*job).value();
    };
    if constexpr (std::is_void_v<T>) {
      return is_completed() && (get(), true);
    } else if constexpr (std::is_reference_v<T>) {
      return is_completed() ? std::addressof(get()) : nullptr;
    } else {
      return is_completed() ? std::optional<T>(std::in_place, get()) : std::nullopt;
    }
  }

 protected:
  explicit Deferred(detail::Handle<> job) noexcept : Job(std::move(job)) {}

 private:
  friend detail::Await<T> make_operation(detail::OperationTag /*tag*/, const Deferred& deferred) {
    return detail::Await<T>(detail::Handle<>(&deferred.core()));
  }
  friend detail::Await<T> make_operation(detail::OperationTag /*tag*/, Deferred&& deferred) {
    return deferred.core(), detail::Await<T>(std::move(deferred.core_));
  }
};

/// A Deferred with no coroutine and no parent, which any thread completes by hand. The first completion or
/// cancellation wins; the others return false. If its last handle goes first, its completion handlers hear of a
/// cancellation.
template <class T = void>
class CompletableDeferred : public Deferred<T> {
 public:
  CompletableDeferred(std::source_location site = std::source_location::current())
      : Deferred<T>(detail::Handle<>::adopt(new detail::CompletableJob<T>(site))) {}

  bool complete() const
    requires std::is_void_v<T>
  {
    return settle([](Result<T>& result) { result.emplace(); });
  }

  /// It moves from `value` only if it returns true.
  template <std::convertible_to<T> U = T>
  bool complete(U&& value) const {
    return settle([&](Result<T>& result) { result.emplace(std::forward<U>(value)); });
  }

  /// Throws std::invalid_argument if `exception` is null.
  bool complete_exceptionally(std::exception_ptr exception) const {
    if (!exception) throw std::invalid_argument("weft: complete_exceptionally was given a null exception_ptr");
    return settle([&](Result<T>& result) { result.set_exception(std::move(exception)); });
  }

  template <std::derived_from<std::exception> E>
  bool complete_exceptionally(E exception) const {
    return complete_exceptionally(detail::to_failure(exception));
  }

 private:
  template <class Fill>
  bool settle(Fill fill) const {
    auto& job = static_cast<detail::ResultJob<T>&>(this->core());
    if (!job.try_seal_open()) return false;
    try {
      fill(job.result);
    } catch (...) {
      job.result.set_exception(std::current_exception());  // The value's constructor threw.
    }
    job.complete_with(job.result);
    return true;
  }
};

}  // namespace weft

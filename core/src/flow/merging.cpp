#include <optional>
#include <weft/builders/waiting.hpp>
#include <weft/flow/merging.hpp>
#include <weft/job/join.hpp>
#include <weft/sync/semaphore.hpp>

#include "flow/piped.hpp"

namespace weft::flows::detail {
namespace {

Relay<void> produce_merged(Scope& scope, Port& port, const std::vector<NodeRef>& flows) {
  for (const NodeRef& flow : flows) scope.launch(Task<>(collect_as_child({}, scope, flow, port.sink())));
  co_return Result<>::success();
}

WEFT_BEGIN_COROUTINE_TEMPLATES

/// Calls `launch(permit, inner)` for each of `inners`, while fewer than `limit` of those permits are held.
template <class Launch>
Relay<void> launch_limited(NodeRef inners, std::size_t limit, Launch launch) {
  Semaphore permits(std::min<std::size_t>(limit, PTRDIFF_MAX));
  const auto launch_later = [&](NodeRef inner) -> Step {
    Result<Permit> permit = co_await attempt(permits.acquire());
    if (!permit.ok()) co_return Result<>::from_error(permit);
    launch(std::move(permit.value()), std::move(inner));
    co_return Result<>::success();
  };
  auto sink = [&](NodeRef&& inner) {
    std::optional<Permit> permit = permits.try_acquire();
    if (!permit) return launch_later(std::move(inner));
    launch(*std::move(permit), std::move(inner));
    return Step::done();
  };
  co_return co_await attempt(inners->run(RawSink::to<NodeRef>(sink)));
}

WEFT_END_COROUTINE_TEMPLATES

Task<> produce_unordered(Scope& scope, Port& port, NodeRef inners, std::size_t limit) {
  return launch_limited(std::move(inners), limit, [&](Permit permit, NodeRef inner) {
    scope.launch(Task<>(collect_as_child(std::move(permit), scope, std::move(inner), port.sink())));
  });
}

/// As collect_as_child(), but holds back the one element of `inner`, or how it ended, until `previous` has ended.
Relay<void> run_in_turn(Permit permit, Scope& scope, NodeRef inner, Job previous, Packer packer, Port& port) {
  const Permit held = std::move(permit);
  const NodeRef own = std::move(inner);
  Parcel result;
  auto keep = [&](Word word) {
    result = packer(word);
    return Step::done();
  };
  Result<> ended = co_await attempt(own->run(RawSink::to(keep)));
  if (previous && !previous.is_completed()) {
    const Result<> waited = co_await attempt(previous.join());
    if (ended.ok()) ended = waited;
  }
  if (ended.ok()) {
    const auto put = [&](Parcel&& parcel) { return port.put(std::move(parcel)); };
    const Step step = emit_to(running_coroutine(), put, std::move(result));
    if (!step.is_done()) ended = co_await step;
  }
  end_child(scope, ended);
  co_return std::move(ended);
}

Relay<void> produce_in_order(Scope& scope, Port& port, NodeRef inners, std::size_t limit, Packer packer) {
  Job last;
  const auto launch = [&](Permit permit, NodeRef inner) {
    last = scope.launch(Task<>(run_in_turn(std::move(permit), scope, std::move(inner), last, packer, port)));
  };
  Result<> ended = co_await attempt(launch_limited(std::move(inners), limit, launch));
  if (last) static_cast<void>(co_await attempt(last.join()));  // A failure of upstream has its turn too.
  co_return std::move(ended);
}

/// Awaited: Job::cancel_and_join() on a borrowed handle, which spares two atomic writes. False if the waiter is
/// cancelled.
class Retire final : public Operation<bool>, JobWait {
 public:
  explicit Retire(const Job& job) : JobWait(Handle<>::adopt(&core_of(job))) {}
  Retire(const Retire&) = delete;
  Retire& operator=(const Retire&) = delete;
  ~Retire() { static_cast<void>(job_.leak()); }

  bool start(Frame& caller) noexcept {
    bind(caller);
    job_->cancel();
    return JobWait::start(caller);
  }
  Result<bool> finish() const noexcept { return Result<bool>::success(!waiter().is_cancelled()); }
};

/// A child that collects one flow, and ends as collect_as_child() does. Most are soon replaced, so it spares that
/// frame.
class LatestJob final : public ResultJob<void> {
 public:
  static Job start_in(const Scope& scope, NodeRef flow, RawSink sink) {
    auto job = Handle<LatestJob>::adopt(new LatestJob(std::move(flow), sink));
    Access<Scope>::start_here(*job, scope);
    return Access<Job>::make<Job>(std::move(job));
  }

 private:
  struct Collect {
    Task<> operator()() const { return flow->run(sink); }
    NodeRef flow;
    RawSink sink;
  };

  LatestJob(NodeRef flow, RawSink sink)
      : ResultJob(kConcurrent | kLaunched | kRunsAlways, kNeedsCleanup, std::source_location::current()),
        block_(Collect{.flow = std::move(flow), .sink = sink}) {}

  Next begin() noexcept override { return block_.begin(*this, result); }
  void end() noexcept override {
    if (result.is_cancelled() && !is_cancelled()) parent()->cancel();
    end_body(result, true);
  }
  void clean_up() noexcept override { block_.get().flow = {}; }

  Block<Collect> block_;
};

// On a pool, this coroutine and each child hand the worker straight to one another, ahead of the buffer's receiver. So
// it yields after each batch, or the buffer would fill, and later children be cancelled as they wait for room.
Relay<void> run_latest(Scope& scope, NodeRef inners, RawSink sink) {
  Job current;
  std::size_t replaced = 0;
  auto replace = [&](NodeRef inner) -> Step {
    if (current) {
      const bool has_retired = co_await Retire(current);
      if (!has_retired) co_return Result<>::cancelled();
      if (++replaced % kLargestBatch == 0 && loop_state.worker != nullptr) {
        Result<> yielded = co_await attempt(yield());
        if (!yielded.ok()) co_return std::move(yielded);
      }
    }
    current = LatestJob::start_in(scope, std::move(inner), sink);
    co_return Result<>::success();
  };
  co_return co_await attempt(inners->run(RawSink::to<NodeRef>(replace)));
}

}  // namespace

NodeRef merged(std::vector<NodeRef> flows, Packer packer) {
  return produced(
      make_producer([all = std::move(flows)](Scope& scope, Port& port) { return produce_merged(scope, port, all); }),
      packer);
}

NodeRef flatten_merge(NodeRef inners, std::size_t limit, Packer packer) {
  if (limit == 1) {
    return make_node([own = std::move(inners)](RawSink sink) {
      return typed<NodeRef>(own).collect([sink](NodeRef&& inner) { return inner->run(sink); });
    });
  }
  return produced(make_producer([own = std::move(inners), limit](Scope& scope, Port& port) {
                    return produce_unordered(scope, port, own, limit);
                  }),
                  packer);
}

NodeRef flatten_in_order(NodeRef inners, std::size_t limit, Packer packer) {
  return produced(make_producer([own = std::move(inners), limit, packer](Scope& scope, Port& port) {
                    return produce_in_order(scope, port, own, limit, packer);
                  }),
                  packer);
}

NodeRef flatten_latest(NodeRef inners, Packer packer) {
  return produced(make_producer([own = std::move(inners)](Scope& scope, Port& port) {
                    return run_latest(scope, own, port.sink());
                  }),
                  packer);
}

Task<> collect_latest_of(NodeRef inners) {
  return to_task(coroutine_scope([own = std::move(inners)](Scope& scope) { return run_latest(scope, own, {}); }));
}

}  // namespace weft::flows::detail

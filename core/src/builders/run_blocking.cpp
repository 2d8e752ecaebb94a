#include <weft/builders/run_blocking.hpp>
#include <weft/scheduler/local_worker.hpp>
#include <weft/scheduler/os.hpp>
#include <weft/scheduler/poller.hpp>

#include "builders/blocking_wait.hpp"
#include "builders/completion_flag.hpp"
#include "dispatch/inline_queue.hpp"
#include "dispatch/process_dispatchers.hpp"
#include "dispatch/process_pool.hpp"
#include "dispatch/task_run.hpp"
#include "job/exit.hpp"

namespace weft::detail {
namespace {

class ThreadLoop final : public EventLoop {
 public:
  ThreadLoop() { set_report_label("run_blocking"); }

 private:
  void dispatch_when_closed(DispatchedTask& task) override { process_pool().strays.dispatch(task); }
};

constinit thread_local EventLoop* this_threads_loop = nullptr;

}  // namespace

BlockingLoop::BlockingLoop()
    : dispatcher_(this_threads_loop != nullptr ? handle_to(*this_threads_loop)
                                               : Access<Dispatcher>::make(make_ref<ThreadLoop>())),
      outermost_(this_threads_loop == nullptr) {
  this_threads_loop = &static_cast<EventLoop&>(base_of(dispatcher_));
}

// What is left belongs to coroutines that were given this dispatcher but are not the block's children.
BlockingLoop::~BlockingLoop() {
  if (!outermost_) return;
  if (this_threads_loop->is_spent()) {
    this_threads_loop = nullptr;
    return;
  }
  constexpr int kMostRounds = 64;  // One of them may yield for ever.
  for (int round = 0; round < kMostRounds && !os::has_lost_threads() && this_threads_loop->pump() != 0;) ++round;
  TaskQueue<DispatchedTask> left = std::exchange(this_threads_loop, nullptr)->close();
  while (DispatchedTask* task = left.pop()) run_stray(*task);
}

Context BlockingLoop::context_for(const Context& context) {
  ContextParts parts = parts_of(context);
  if (!parts.dispatcher) parts.dispatcher = Ref<Shared>(&base_of(dispatcher_));
  const auto& target = static_cast<const DispatcherCore&>(*parts.dispatcher);
  if (target.runs_on_this_thread() && !leads_to(&target, base_of(dispatcher_))) {
    throw std::logic_error(
        "weft: run_blocking would block the only thread that can run its dispatcher; await the block instead, or on "
        "the main thread use MainLoop::run");
  }
  if (LocalWorker::current() == nullptr && !RunMarker::is_running_other_than(base_of(dispatcher_)) &&
      !base_of(Dispatchers::Main).runs_on_this_thread()) {
    return Access<Context>::make(std::move(parts));
  }
  // Inside ~OwnedScope, the caller is a child that only happens to run on this thread.
  if (Poller::is_held_by_this_thread() && !BlockingWait::is_in_any()) {
    throw std::logic_error(
        "weft: run_blocking in a handler of asio_context() would stop all of the pool's sockets; launch the block on "
        "Dispatchers::Default instead");
  }
  auto* const group = new TaskGroup(&static_cast<EventLoop&>(base_of(dispatcher_)));
  group_ = Ref<Shared>::adopt(group);
  return group->root_context(Access<Context>::make(std::move(parts)));
}

void BlockingLoop::run(JobCore& job) const noexcept {
  auto& loop = static_cast<EventLoop&>(base_of(dispatcher_));
  CompletionFlag flag(job, [owned = Ref(&loop)] {
    if (!owned->runs_on_this_thread()) owned->wake();
  });
  const InlineQueue::Pause pause;
  BlockingWait wait(static_cast<TaskGroup*>(group_.get()), /*has_loop=*/true);
  const ExitWait exit_wait;
  const RunMarker marker(loop);
  job.start();
  for (TaskRun tasks; !flag.done.load();) {
    DispatchedTask* const task = loop.next_task();
    if (task != nullptr) {
      wait.offer_permit();
      tasks.run(*task);
      if (!group_) continue;
    }
    tasks.pause();
    const bool has_helped = group_ && !flag.done.load() && wait.help(task == nullptr && job.only_waits_outside(loop));
    if (task == nullptr && !has_helped && wait.prepare_to_sleep(flag.done)) loop.sleep(wait.next_look());
  }
}

}  // namespace weft::detail

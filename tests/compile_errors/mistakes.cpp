// Each macro turns one right line into a mistake. With none defined, this compiles.
#include <weft/weft.hpp>

weft::Task<> work();

weft::Task<> use(weft::Scope scope, weft::Job job) {
#ifdef WRONG_BLOCK
  scope.launch([](int /*number*/) {});
#else
  scope.launch([] {});
#endif

#ifdef JOB_IN_CONTEXT
  scope.launch(weft::Name{"child"} + job, work());
#else
  scope.launch(weft::Name{"child"}, work());
#endif

#ifdef NOT_AWAITABLE
  co_await job;
#else
  co_await job.join();
#endif

#ifdef UNAWAITED_TASK
  work();
#else
  co_await work();
#endif

#ifdef UNAWAITED_OPERATION
  job.join();
#else
  co_await job.join();
#endif

#ifdef WRONG_BLOCK_IN_SCOPE
  co_await weft::coroutine_scope(42);
#else
  co_await weft::coroutine_scope([] { return 42; });
#endif

  const int items[] = {1, 2};
#ifdef WRONG_FUNCTION
  co_await weft::for_each_concurrent(items, 2, [] {});
#else
  co_await weft::for_each_concurrent(items, 2, [](int /*item*/) {});
#endif
}

// Each macro turns one right line into a mistake. With none defined, this compiles.
#include <weft/builders/scope.hpp>
#include <weft/builders/scopes.hpp>
#include <weft/builders/waiting.hpp>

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
}

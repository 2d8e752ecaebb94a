#pragma once

#include <weft/builders/scope.hpp>

#include "checker.hpp"

namespace model {

/// Runs a coroutine on the thread that starts or resumes it, inside that call.
struct Immediate final : weft::DispatcherBase {
  void dispatch(weft::DispatchedTask& task) override { task.run(); }
};

/// Gives a model its scope, in place of the process's. The scope must be empty at the end.
class ScopeModel : public Model {
  struct Root final : weft::detail::JobCore {
    explicit Root(weft::detail::DispatcherCore& base) : JobCore(kSupervisor, weft::detail::State(kOpen, 0), {}) {
      dispatcher_ = &base;
    }
  };

 protected:
  void after() override {
    weft::detail::core_of(scope_.job()).close();
    require(scope_.job().is_completed(), "a coroutine never ended");
  }

  weft::Dispatcher immediate_ = weft::make_dispatcher<Immediate>();
  weft::detail::Ref<weft::detail::JobCore> root_{new Root(weft::detail::base_of(immediate_))};
  weft::Scope scope_ = weft::detail::Access<weft::Scope>::of(*root_);
};

}  // namespace model

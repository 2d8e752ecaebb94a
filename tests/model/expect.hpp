// Each search runs in a process of its own, since a failed execution leaves its threads and objects behind.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>

#include "checker.hpp"

namespace model {

inline void expect_exit(std::unique_ptr<Model> (*make)(), Search search, const char* mutation, int status,
                        const char* message) {
  EXPECT_EXIT(std::_Exit(check(make, search, mutation) ? 0 : 1), testing::ExitedWithCode(status), message)
      << "mutation: " << mutation;
}

template <class M>
std::unique_ptr<Model> make() {
  return std::make_unique<M>();
}

/// With WEFT_MODEL_DEEP set in the environment, it allows one more preemption, or tries 20 times as many executions.
template <class M>
void expect_holds(Search search) {
  if (std::getenv("WEFT_MODEL_DEEP") != nullptr) {
    search.preemptions += 1;
    search.executions *= 20;
  }
  expect_exit(make<M>, search, "", 0, "");
}

/// With the mutation switched on, the search must report a fault that matches the pattern `fault`.
template <class M>
void expect_caught(Search search, const char* mutation, const char* fault) {
  expect_exit(make<M>, search, mutation, 1, fault);
}

}  // namespace model

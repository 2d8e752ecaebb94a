// What the tests that run in virtual time share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <string>
#include <weft/test.hpp>
#include <weft/weft.hpp>

#include "support/helpers.hpp"

namespace weft::support {

using namespace std::chrono_literals;
using test::run_test;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// A Log whose lines end in the virtual time, as in "woke@20".
struct TimedLog : Log {
  void add(const std::string& line) { Log::add(line + "@" + std::to_string(test::now() / 1ms)); }
};

/// Waits until it is cancelled, takes `cleanup` to clean up, and logs `name`.
template <class AnyLog>
Task<> linger(AnyLog& log, std::string name, Duration cleanup = {}) {
  const Result<> ending = co_await attempt(await_cancellation());
  co_await non_cancellable(delay(cleanup));
  log.add(name);
  ending.rethrow();
}

inline Task<> fail_after(Duration wait, std::string text = "boom") {
  co_await delay(wait);
  throw Boom(text);
}

/// The message of the E that `action` throws.
template <class E, class F>
std::string thrown_by(F action) {
  try {
    action();
  } catch (const E& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace weft::support

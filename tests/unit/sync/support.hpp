// What the tests of channels and locks share. They run on one first-in first-out thread, so their order is fixed.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "support/helpers.hpp"

namespace weft::support {

using Box = std::unique_ptr<int>;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

inline Box box(int value) { return std::make_unique<int>(value); }

/// Launches a block, and runs it until it waits.
template <class B>
auto begin(const Scope& scope, B block) {
  return scope.async(Start::Undispatched, std::move(block));
}

/// "ok", "cancelled", or the failure's message.
inline std::string ending(const Outcome& outcome) {
  if (outcome.is_failure()) return message_of(outcome.failure());
  return outcome.ok() ? "ok" : "cancelled";
}

/// All that can be received without waiting.
inline std::vector<int> drain(const ReceiveChannel<int>& channel) {
  std::vector<int> elements;
  while (const std::optional<int> element = channel.try_receive().value) elements.push_back(*element);
  return elements;
}

inline constexpr const char* kClosed = "weft: the channel is closed";

}  // namespace weft::support

// Two blocking calls, one after the other. Each runs on IO, and after each the caller is back on its own thread.
#include <chrono>
#include <iostream>
#include <string>
#include <thread>
#include <weft/weft.hpp>

namespace {

using namespace std::chrono_literals;
using weft::Dispatchers, weft::Task;

const std::thread::id main_thread = std::this_thread::get_id();

void say(const std::string& text) {
  std::cout << (std::this_thread::get_id() == main_thread ? "main thread: " : "pool thread: ") << text << '\n';
}

int query_user_id() {
  say("looking up the user");
  std::this_thread::sleep_for(10ms);
  return 7;
}

std::string query_profile(int id) {
  say("loading profile " + std::to_string(id));
  std::this_thread::sleep_for(10ms);
  return "Ada";
}

Task<> greet() {
  const int id = co_await weft::with_context(Dispatchers::IO, query_user_id);
  say("the user is " + std::to_string(id));
  const std::string name = co_await weft::with_context(Dispatchers::IO, [id] { return query_profile(id); });
  say("hello, " + name);
}

}  // namespace

int main() { weft::run_blocking(greet()); }

// Output:
// pool thread: looking up the user
// main thread: the user is 7
// pool thread: loading profile 7
// main thread: hello, Ada

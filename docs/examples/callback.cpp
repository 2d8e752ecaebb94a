// A callback API, wrapped with suspend_cancellable so that it can be awaited, fail and be cancelled.
#include <chrono>
#include <functional>
#include <iostream>
#include <stop_token>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>
#include <weft/weft.hpp>

namespace {

using namespace std::chrono_literals;
using weft::Task;

/// Stands for a library that knows nothing of weft. It answers each request on a thread of its own.
class Directory {
 public:
  using Callback = std::function<void(std::error_code, int)>;

  /// The handle that it returns aborts the request, which then calls back with an error.
  std::stop_source find_port(std::string service, Callback done) {
    requests_.emplace_back([service = std::move(service), done = std::move(done)](const std::stop_token& stop) {
      if (service == "https") return done({}, 443);
      if (service != "silent") return done(std::make_error_code(std::errc::invalid_argument), 0);
      while (!stop.stop_requested()) std::this_thread::sleep_for(1ms);
      done(std::make_error_code(std::errc::operation_canceled), 0);
    });
    return requests_.back().get_stop_source();
  }

 private:
  std::vector<std::jthread> requests_;
};

Task<int> find_port(Directory& directory, std::string service) {
  co_return co_await weft::suspend_cancellable<int>([&](weft::CancellableContinuation<int> continuation) {
    // The callback owns a copy of the continuation, and borrows nothing: after a cancellation it runs late, when this
    // frame is gone, and its resume is ignored.
    std::stop_source request = directory.find_port(service, [continuation](std::error_code error, int port) {
      error ? continuation.resume_with_exception(std::system_error(error)) : continuation.resume(port);
    });
    continuation.on_cancellation([request]() mutable {
      std::cout << "aborting the request\n";
      request.request_stop();
    });
  });
}

}  // namespace

int main() {
  Directory directory;
  weft::run_blocking([&](weft::Scope& scope) -> Task<> {
    const int port = co_await find_port(directory, "https");
    std::cout << "https is on port " << port << '\n';

    try {
      co_await find_port(directory, "gopher");
    } catch (const std::system_error& error) {
      std::cout << "gopher: " << error.code().message() << '\n';
    }

    const weft::Job lookup = scope.launch(find_port(directory, "silent"));
    co_await weft::yield();
    co_await lookup.cancel_and_join();
    std::cout << "gave up on the silent one\n";
  });
}

// Output:
// https is on port 443
// gopher: Invalid argument
// aborting the request
// gave up on the silent one

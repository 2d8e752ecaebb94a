// Downloads URLs into a directory, a few at a time from each host. A try that times out, or fails in a way that may
// pass, is repeated after a pause that doubles. A URL that fails is reported, and does not stop the others.
// Ctrl-C stops all transfers and removes their files. The exit status is 1 after a failure, and 130 after Ctrl-C.
#include <chrono>
#include <csignal>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <map>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>
#include <weft/weft.hpp>

#include "flags.hpp"
#include "http.hpp"

namespace {

using std::chrono::milliseconds;
using weft::Dispatchers, weft::Scope, weft::Task;

struct Options {
  int per_host = 4;
  int timeout_ms = 30'000;
  int retries = 3;
  int backoff_ms = 500;
  std::filesystem::path directory;
};

/// Its coroutines all run on the main thread, so it needs no lock. Only the transfers run on IO.
class Downloader {
 public:
  explicit Downloader(Options options) : options_(std::move(options)) {}

  bool any_failed() const { return any_failed_; }

  Task<> download(std::string text) {
    try {
      const http::Url url(text);
      co_await fetch_with_retries(url);
      std::cout << "saved " << url.file_name << '\n' << std::flush;
    } catch (const std::exception& error) {  // Cancelled is not one, and passes.
      std::cerr << "failed " << std::quoted(text) << ": " << error.what() << '\n';
      any_failed_ = true;
    }
  }

 private:
  Task<> fetch_with_retries(const http::Url& url) {
    milliseconds pause(options_.backoff_ms);
    for (int retry = 0;; ++retry, pause *= 2) {
      try {
        co_return co_await fetch(url);
      } catch (const http::TransientError& error) {
        if (retry == options_.retries) throw;
        std::cerr << "retrying " << url.file_name << " in " << pause.count() << " ms: " << error.what() << '\n';
      }
      co_await weft::delay(pause);
    }
  }

  /// The clock starts when it is this URL's turn, and the pause before a retry leaves its place to others.
  Task<> fetch(const http::Url& url) {
    weft::Semaphore& host = hosts_.try_emplace(url.host, options_.per_host).first->second;
    const weft::Permit place = co_await host.acquire();
    const auto get = [&](std::stop_token stop) { return http::get(url, options_.directory / url.file_name, stop); };
    const bool saved =
        co_await weft::with_context(Dispatchers::IO, weft::with_timeout(milliseconds(options_.timeout_ms), get));
    if (!saved) throw http::TransientError("timed out");
  }

  const Options options_;
  std::map<std::string, weft::Semaphore> hosts_;
  bool any_failed_ = false;
};

/// Call it before any other thread starts, since threads inherit the mask.
std::stop_token stop_on_ctrl_c() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::stop_source source;
  std::thread([signals, source]() mutable {
    int signal = 0;
    sigwait(&signals, &signal);
    source.request_stop();
  }).detach();
  return source.get_token();
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  const auto rest = parse_flags(argc, argv,
                                {{"per-host", options.per_host, 1},
                                 {"timeout-ms", options.timeout_ms, 1},
                                 {"retries", options.retries, 0, 20},
                                 {"backoff-ms", options.backoff_ms, 0}});
  if (!rest || rest->size() < 2) {
    std::cerr << "usage: download [--per-host=N] [--timeout-ms=N] [--retries=N] [--backoff-ms=N] DIRECTORY URL...\n";
    return 2;
  }
  options.directory = rest->front();
  const std::stop_token ctrl_c = stop_on_ctrl_c();
  curl_global_init(CURL_GLOBAL_DEFAULT);

  Downloader downloader(options);
  try {
    weft::run_blocking([&](Scope& scope) {
      weft::cancel_on_stop(scope, ctrl_c);
      for (auto url = rest->begin() + 1; url != rest->end(); ++url) scope.launch(downloader.download(*url));
    });
  } catch (const weft::Cancelled&) {
    std::cerr << "interrupted\n";
    return 130;
  }
  return downloader.any_failed() ? 1 : 0;
}

// A pipeline of three stages: an endless source of page numbers, a stage that fetches a few pages at once and retries
// those that fail, and a sink that stops it all when it has enough.
#include <chrono>
#include <iostream>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <weft/weft.hpp>

namespace {

using namespace std::chrono_literals;
using weft::ReceiveChannel, weft::Scope, weft::SendChannel, weft::Task;

constexpr int kAtOnce = 3;
constexpr int kTries = 3;
constexpr int kWanted = 8;

struct Page {
  int number;
  std::string text;
};

/// Stands in for a server that refuses a fourth request at once. Page 3 fails once, and page 5 always.
class Server {
 public:
  Task<std::string> get(int number, int attempt) {
    const std::optional<weft::Permit> connection = connections_.try_acquire();
    if (!connection) throw std::logic_error("too many requests at once");
    co_await weft::delay(1ms);
    if (number == 5 || (number == 3 && attempt == 1)) throw std::runtime_error("unavailable");
    co_return "fetched on try " + std::to_string(attempt);
  }

  bool is_idle() const { return connections_.available() == kAtOnce; }

 private:
  weft::Semaphore connections_{kAtOnce};
};

// Cancelled is not a std::exception, so a stop is never retried. A TimeoutError is a std::runtime_error, and is.
Task<std::string> get_with_retries(Server& server, int number) {
  for (int attempt = 1;; ++attempt) {
    try {
      co_return co_await weft::with_timeout(1min, server.get(number, attempt));
    } catch (const std::runtime_error& error) {
      if (attempt == kTries) co_return std::string("given up: ") + error.what();
    }
    co_await weft::delay(1ms * (1 << attempt));
  }
}

// The permit is held until the page has been handed on, so a slow sink holds up the fetches, and they the source.
Task<> fetch(Server& server, int number, SendChannel<Page> pages, [[maybe_unused]] weft::Permit permit) {
  std::string text = co_await get_with_retries(server, number);
  co_await pages.send({.number = number, .text = std::move(text)});
}

ReceiveChannel<int> count_up(const Scope& scope) {
  return weft::produce<int>(scope, [](SendChannel<int> numbers) -> Task<> {
    for (int number = 1;; ++number) co_await numbers.send(number);
  });
}

ReceiveChannel<Page> fetch_all(const Scope& scope, Server& server, ReceiveChannel<int> numbers) {
  return weft::produce<Page>(scope, 2, [&server, numbers](Scope& stage, SendChannel<Page> pages) -> Task<> {
    auto& limit = stage.make<weft::Semaphore>(kAtOnce);
    while (const std::optional<int> number = co_await numbers.receive()) {
      weft::Permit permit = co_await limit.acquire();
      stage.launch(fetch(server, *number, pages, std::move(permit)));
    }
  });
}

// Pages come as they are ready. It prints them in order.
Task<> print_first(ReceiveChannel<Page> pages) {
  std::map<int, std::string> early;
  for (int next = 1; next <= kWanted;) {
    std::optional<Page> page = co_await pages.receive();
    if (!page) co_return;
    early.emplace(page->number, std::move(page->text));
    for (; next <= kWanted && early.contains(next); ++next) {
      std::cout << "page " << next << ": " << early.extract(next).mapped() << '\n';
    }
  }
}

}  // namespace

int main() {
  Server server;
  // The sink drops its channel as it returns. That cancels the fetching stage, which drops the source's in turn.
  weft::run_blocking(weft::Dispatchers::Default,
                     [&](Scope& scope) { return print_first(fetch_all(scope, server, count_up(scope))); });
  std::cout << (server.is_idle() ? "stopped with no request open\n" : "a request was left open\n");
}

// Output:
// page 1: fetched on try 1
// page 2: fetched on try 1
// page 3: fetched on try 2
// page 4: fetched on try 1
// page 5: given up: unavailable
// page 6: fetched on try 1
// page 7: fetched on try 1
// page 8: fetched on try 1
// stopped with no request open

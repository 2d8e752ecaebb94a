// A line to the example server and back over loopback, beside the same server on Asio's own coroutines. One thread
// runs the server and the client, so that the time of waking another does not hide the difference.
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/read.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <chrono>
#include <string>
#include <string_view>

#include "../docs/examples/network/echo_lines.hpp"
#include "harness.hpp"

namespace bench {
namespace {

using asio::use_awaitable;
using asio::ip::tcp;

constexpr Count kRoundTrips = 5000;
constexpr std::chrono::seconds kIdle{60};
constexpr std::string_view kLine = "the quick brown fox jumps over the lazy dog\n";

/// The cheapest idle timeout in Asio, from its own examples: each line only moves a deadline, which a watchdog reads.
class AsioSession {
 public:
  explicit AsioSession(const asio::any_io_executor& executor) : timer_(executor) {}

  asio::awaitable<void> echo_lines(tcp::socket socket) {
    socket.set_option(tcp::no_delay(true));
    asio::co_spawn(timer_.get_executor(), watch(socket), asio::detached);
    std::string input;
    for (std::error_code error;;) {
      deadline_ = weft::Clock::now() + kIdle;
      const std::size_t length = co_await asio::async_read_until(socket, asio::dynamic_buffer(input, kLongestLine),
                                                                 '\n', asio::redirect_error(use_awaitable, error));
      if (error) break;
      co_await asio::async_write(socket, asio::buffer(input, length), use_awaitable);
      input.erase(0, length);
    }
    timer_.cancel();
  }

 private:
  asio::awaitable<void> watch(tcp::socket& socket) {
    while (deadline_ > weft::Clock::now()) {
      timer_.expires_at(deadline_);
      co_await timer_.async_wait(use_awaitable);
    }
    socket.close();
  }

  asio::steady_timer timer_;
  weft::Instant deadline_ = weft::Clock::now() + kIdle;
};

asio::awaitable<void> ask(tcp::socket socket, Count lines, Count& echoed) {
  socket.set_option(tcp::no_delay(true));
  std::string reply(kLine.size(), ' ');
  for (Count i = 0; i < lines; ++i) {
    asio::write(socket, asio::buffer(kLine));
    co_await asio::async_read(socket, asio::buffer(reply), use_awaitable);
    echoed += reply == kLine ? 1 : 0;
  }
}

/// Starts the client, and gives the server's end of its connection.
tcp::socket connect_client(asio::io_context& io, Count lines, Count& echoed) {
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  tcp::socket client(io);
  client.connect(acceptor.local_endpoint());
  asio::co_spawn(io, ask(std::move(client), lines, echoed), asio::detached);
  return acceptor.accept();
}

Count with_weft(Count lines) {
  asio::io_context io;
  Count echoed = 0;
  weft::global_scope().launch(weft::asio_dispatcher(io), echo_lines(connect_client(io, lines, echoed), kIdle));
  io.run();
  return echoed;
}

Count with_asio(Count lines) {
  asio::io_context io;
  Count echoed = 0;
  AsioSession session(io.get_executor());
  asio::co_spawn(io, session.echo_lines(connect_client(io, lines, echoed)), asio::detached);
  io.run();
  return echoed;
}

[[maybe_unused]] const Row rows[] = {
    Row::per_operation("tcp_round_trip", kRoundTrips, with_weft),
    Row::per_operation("asio_tcp_round_trip", kRoundTrips, with_asio),
};

}  // namespace
}  // namespace bench

#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>
#include <utility>
#include <vector>
#include <weft/asio.hpp>
#include <weft/interop/future.hpp>
#include <weft/weft.hpp>

#ifdef WEFT_USE_BOOST_ASIO
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/compose.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
namespace asio = boost::asio;
#else
#include <asio/bind_cancellation_slot.hpp>
#include <asio/bind_executor.hpp>
#include <asio/co_spawn.hpp>
#include <asio/compose.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/read.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/write.hpp>
#endif

#include "support/helpers.hpp"

namespace weft::support {

/// An io_context that threads of its own run.
class RunningContext : public asio::io_context {
 public:
  explicit RunningContext(int threads) {
    for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { run(); });
  }
  ~RunningContext() { work_.reset(); }

 private:
  asio::executor_work_guard<executor_type> work_{get_executor()};
  std::vector<std::jthread> threads_;
};

/// The two ends of a loopback connection.
struct Connection {
  explicit Connection(const asio::any_io_executor& executor) : near(executor), far(executor) {
    asio::ip::tcp::acceptor acceptor(executor, {asio::ip::address_v4::loopback(), 0});
    far.connect(acceptor.local_endpoint());
    far.set_option(asio::ip::tcp::no_delay(true));
    acceptor.accept(near);
  }

  /// Returns when `near` can read it.
  void send(std::string_view text) {
    asio::write(far, asio::buffer(text));
    spin_until([&] { return near.available() >= text.size(); });
  }

  asio::ip::tcp::socket near;
  asio::ip::tcp::socket far;
};

/// Runs the block on `io`, and `io` on this thread until it has no work left.
template <class B>
auto run_on(asio::io_context& io, B block) {
  auto result = to_future(global_scope().async(asio_dispatcher(io), std::move(block)));
  io.run();
  return result.get();
}

/// A function, so that the compiler cannot keep the answer across a suspension.
[[gnu::noinline]] inline std::thread::id current_thread() { return std::this_thread::get_id(); }

}  // namespace weft::support

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket.hpp>
#include <chrono>
#include <string>
#ifdef WEFT_TEST_TLS
#include <openssl/ssl.h>

#include <boost/asio/ssl.hpp>
#endif

#include "asio_support.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;
namespace beast = boost::beast;
using asio::ip::tcp;

TEST(Beast, TheEndOfAStreamIsNotLostToACancellation) {
  EXPECT_FALSE(detail::is_abort(beast::http::error::end_of_stream, /*stopped=*/true));
  EXPECT_FALSE(detail::is_abort(beast::websocket::error::closed, /*stopped=*/true));
  EXPECT_TRUE(detail::is_abort(asio::error::bad_descriptor, /*stopped=*/true));
}

TEST(Beast, ACancellationThatMeetsPartOfARequestStillEndsTheRead) {
  asio::io_context io;
  support::Connection connection(io.get_executor());
  beast::flat_buffer buffer;
  beast::http::request<beast::http::string_body> request;
  connection.send("POST / HTTP/1.1\r\nContent-Length: 1000\r\n\r\nthe start");
  const Job job = global_scope().launch(Dispatchers::Unconfined,
                                        beast::http::async_read(connection.near, buffer, request, use_task));
  job.cancel();  // Queued behind the start, and so ahead of the first step.
  io.run();
  EXPECT_TRUE(job.is_completed());
  EXPECT_GT(buffer.capacity(), 0U) << "the read never started";
}

/// A socket that counts the operations that are started on it outside its strand.
class StrictSocket : public tcp::socket {
 public:
  StrictSocket(tcp::socket socket, std::atomic<int>& strays) : tcp::socket(std::move(socket)), strays_(strays) {}

  template <class Buffers, class Handler>
  auto async_read_some(const Buffers& buffers, Handler&& handler) {
    check();
    return tcp::socket::async_read_some(buffers, std::forward<Handler>(handler));
  }
  template <class Buffers, class Handler>
  auto async_write_some(const Buffers& buffers, Handler&& handler) {
    check();
    return tcp::socket::async_write_some(buffers, std::forward<Handler>(handler));
  }

  template <class Handler>
  friend void async_teardown(beast::role_type role, StrictSocket& socket, Handler&& handler) {
    beast::websocket::async_teardown(role, static_cast<tcp::socket&>(socket), std::forward<Handler>(handler));
  }

 private:
  void check() { strays_ += detail::is_running_in(get_executor()) ? 0 : 1; }

  std::atomic<int>& strays_;
};

TEST(Beast, AWebsocketStaysInItsStrand) {
  support::RunningContext own(1);
  for (asio::io_context* io : {static_cast<asio::io_context*>(&own), &asio_context()}) {
    support::Connection connection(asio::make_strand(*io));
    std::atomic<int> strays{0};
    beast::websocket::stream<StrictSocket> server(std::move(connection.near), strays);
    beast::websocket::stream<StrictSocket> client(std::move(connection.far), strays);
    const auto send = [](auto& stream) -> Task<> {
      for (int i = 0; i < 100; ++i) co_await stream.async_write(asio::buffer("x", 1), use_task);
    };
    const auto receive = [](auto& stream) -> Task<std::size_t> {
      beast::flat_buffer buffer;
      for (int i = 0; i < 100; ++i) co_await stream.async_read(buffer, use_task);
      co_return buffer.size();
    };
    run_blocking(Dispatchers::Default, [&]() -> Task<> {
      co_await await_all(server.async_accept(use_task), client.async_handshake("host", "/", use_task));
      const auto got = co_await await_all(receive(server), receive(client), send(server), send(client));
      EXPECT_EQ(std::get<0>(got), 100U);
      EXPECT_EQ(std::get<1>(got), 100U);
    });
    EXPECT_EQ(strays, 0);
  }
}

TEST(BoostAsio, NewerTokenAdaptersWork) {
  asio::steady_timer timer(asio_context(), 0s);
  run_blocking(Dispatchers::Default, [&]() -> Task<> {
    const auto [error] = co_await timer.async_wait(asio::as_tuple(use_task));
    EXPECT_FALSE(error);
    co_await timer.async_wait(asio::deferred)(use_task);
  });
}

#ifdef WEFT_TEST_TLS
// An anonymous cipher needs no certificate.
TEST(BoostAsio, ATlsStreamIsReadWrittenAndCancelledOnThePool) {
  asio::ssl::context tls(asio::ssl::context::tlsv12);
  ASSERT_EQ(SSL_CTX_set_cipher_list(tls.native_handle(), "aNULL:@SECLEVEL=0"), 1);
  support::Connection connection(asio_context().get_executor());
  asio::ssl::stream<tcp::socket> server(std::move(connection.near), tls), client(std::move(connection.far), tls);
  const std::string sent(1 << 20, 'x');
  std::string received(sent.size(), ' ');
  run_blocking(Dispatchers::Default, [&]() -> Task<> {
    co_await await_all(server.async_handshake(server.server, use_task),
                       client.async_handshake(client.client, use_task));
    co_await await_all(asio::async_write(client, asio::buffer(sent), use_task),
                       asio::async_read(server, asio::buffer(received), use_task));
    const auto more = co_await with_timeout_or_null(1ms, server.async_read_some(asio::buffer(received), use_task));
    EXPECT_FALSE(more);
  });
  EXPECT_TRUE(received == sent);
}
#endif

}  // namespace
}  // namespace weft

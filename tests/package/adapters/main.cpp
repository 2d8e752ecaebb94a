#include <asio/post.hpp>
#include <asio/thread_pool.hpp>
#include <cstdio>
#include <weft/asio.hpp>
#include <weft/glib.hpp>
#include <weft/weft.hpp>

int main() {
  asio::thread_pool threads(1);
  weft::GLibMainLoop loop;
  loop.run([&]() -> weft::Task<> {
    co_await asio::post(threads, weft::use_task);
    std::puts("back on GLib's thread");
  });
}

// One connection of the line server.
#pragma once

#include <asio/ip/tcp.hpp>
#include <asio/read_until.hpp>
#include <asio/write.hpp>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <weft/asio.hpp>
#include <weft/builders/timeout.hpp>

inline constexpr std::size_t kLongestLine = 4096;

/// False if the client has closed its end. A line that it left unfinished is dropped.
inline weft::Task<bool> echo_line(asio::ip::tcp::socket& socket, std::string& input) {
  const auto buffer = asio::dynamic_buffer(input, kLongestLine);
  const auto [error, length] = co_await asio::async_read_until(socket, buffer, '\n', weft::use_task_nothrow);
  if (error == asio::error::eof) co_return false;
  if (error == asio::error::not_found) throw std::length_error("the line is too long");
  if (error) throw std::system_error(error);
  co_await asio::async_write(socket, asio::buffer(input, length), weft::use_task);
  input.erase(0, length);
  co_return true;
}

/// Sends each line back. Throws weft::TimeoutError if the client takes longer than `idle` to send one and read it.
inline weft::Task<> echo_lines(asio::ip::tcp::socket socket, weft::Duration idle) {
  socket.set_option(asio::ip::tcp::no_delay(true));
  std::string input;
  while (co_await weft::with_timeout(idle, echo_line(socket, input))) continue;
}

// A view model: its state belongs to the main thread, and its coroutines end with it.
#pragma once

#include <exception>
#include <functional>
#include <stop_token>
#include <string>
#include <utility>
#include <weft/weft.hpp>

namespace example {

class UploadViewModel {
 public:
  /// Blocks until the file is uploaded and gives its address, or throws. It should end soon after a stop request.
  using Send = std::function<std::string(const std::string& file, std::stop_token)>;
  /// Called on the main thread with each new status.
  using Show = std::function<void(const std::string& status)>;

  UploadViewModel(Send send, Show show, weft::Duration retry_after)
      : send_(std::move(send)), show_(std::move(show)), retry_after_(retry_after) {}

  /// Tries twice. On the main thread, the status has changed by the time this returns.
  weft::Job upload(std::string file) { return scope_.launch(upload_with_retry(std::move(file))); }

  const std::string& status() const { return status_; }

 private:
  weft::Task<> upload_with_retry(std::string file) {
    if (co_await try_upload(file)) co_return;
    co_await weft::delay(retry_after_);
    co_await try_upload(file);
  }

  weft::Task<bool> try_upload(std::string file) {
    set_status("uploading " + file);
    std::string error;
    try {
      const std::string address = co_await weft::with_context(
          weft::Dispatchers::IO, [&](std::stop_token stop) { return send_(file, std::move(stop)); });
      set_status("uploaded to " + address);
      co_return true;
    } catch (const std::exception& failure) {  // Cancelled is not one, and passes.
      error = failure.what();
    }
    // A failure is thrown even to a cancelled caller, and a screen that is closing has no use for it.
    co_await weft::ensure_active();
    set_status("failed: " + error);
    co_return false;
  }

  void set_status(std::string status) {
    status_ = std::move(status);
    show_(status_);
  }

  Send send_;
  Show show_;
  weft::Duration retry_after_;
  std::string status_ = "idle";
  weft::OwnedScope scope_{weft::Dispatchers::Main.immediate()};  // Last, so that it is destroyed first.
};

}  // namespace example

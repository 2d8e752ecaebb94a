// The downloader's blocking half: libcurl and files, and no coroutines.
#pragma once

#include <curl/curl.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <new>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <system_error>
#include <utility>

namespace http {

/// A failure that another try may not meet.
struct TransientError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <auto Free, class T>
auto own(T* handle) {
  if (handle == nullptr) throw std::bad_alloc();
  return std::shared_ptr<T>(handle, [](T* owned) { Free(owned); });
}

struct Url {
  /// Throws std::invalid_argument.
  explicit Url(std::string given) : text(std::move(given)) {
    const auto url = own<curl_url_cleanup>(curl_url());
    const auto check = [](CURLUcode code) {
      if (code != CURLUE_OK) throw std::invalid_argument(curl_url_strerror(code));
    };
    const auto part = [&](CURLUPart which) {
      char* value = nullptr;
      check(curl_url_get(url.get(), which, &value, 0));
      return std::string(own<curl_free>(value).get());
    };
    check(curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0));
    const std::string scheme = part(CURLUPART_SCHEME);
    if (scheme != "http" && scheme != "https") throw std::invalid_argument("only http and https are supported");
    host = part(CURLUPART_HOST);
    file_name = std::filesystem::path(part(CURLUPART_PATH)).filename();
    if (file_name.empty()) file_name = "index.html";
  }

  std::string text;
  std::string host;
  std::string file_name;
};

/// A new file, which is removed again unless it is kept. It never replaces one. Throws std::system_error.
class NewFile {
 public:
  explicit NewFile(std::filesystem::path path) : path_(std::move(path)), file_(std::fopen(path_.c_str(), "wbx")) {
    if (file_ == nullptr) fail();
  }
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile() {
    std::fclose(file_);
    if (!kept_) std::remove(path_.c_str());
  }

  std::FILE* get() const { return file_; }
  void keep() {
    if (std::fflush(file_) != 0) fail();
    kept_ = true;
  }

 private:
  [[noreturn]] void fail() const { throw std::system_error(errno, std::generic_category(), "cannot write the file"); }

  std::filesystem::path path_;
  std::FILE* file_;
  bool kept_ = false;
};

/// Runs a transfer. Unlike curl_easy_perform(), it returns as soon as a stop is requested.
inline CURLcode perform(CURL* easy, const std::stop_token& stop) {
  const auto multi = own<curl_multi_cleanup>(curl_multi_init());
  const std::stop_callback wake(stop, [&] { curl_multi_wakeup(multi.get()); });
  CURLMcode code = curl_multi_add_handle(multi.get(), easy);
  for (int running = 1; code == CURLM_OK && running != 0 && !stop.stop_requested();) {
    code = curl_multi_poll(multi.get(), nullptr, 0, 60'000, nullptr);
    if (code == CURLM_OK) code = curl_multi_perform(multi.get(), &running);
  }
  int queued = 0;
  const CURLMsg* ending = curl_multi_info_read(multi.get(), &queued);
  const CURLcode result = ending != nullptr ? ending->data.result : CURLE_ABORTED_BY_CALLBACK;
  curl_multi_remove_handle(multi.get(), easy);
  if (code != CURLM_OK) throw std::runtime_error(curl_multi_strerror(code));
  return result;
}

/// Saves the URL as a new file, or leaves none. False if it was stopped. Redirects are not followed.
inline bool get(const Url& url, const std::filesystem::path& path, const std::stop_token& stop) {
  NewFile file(path);
  const auto easy = own<curl_easy_cleanup>(curl_easy_init());
  curl_easy_setopt(easy.get(), CURLOPT_URL, url.text.c_str());
  curl_easy_setopt(easy.get(), CURLOPT_WRITEDATA, file.get());
  curl_easy_setopt(easy.get(), CURLOPT_NOSIGNAL, 1L);
  const CURLcode code = perform(easy.get(), stop);
  if (code == CURLE_ABORTED_BY_CALLBACK) return false;
  if (code == CURLE_WRITE_ERROR) throw std::runtime_error(curl_easy_strerror(code));
  if (code != CURLE_OK) throw TransientError(curl_easy_strerror(code));

  long status = 0;
  curl_easy_getinfo(easy.get(), CURLINFO_RESPONSE_CODE, &status);
  if (status == 429 || status >= 500) throw TransientError("HTTP status " + std::to_string(status));
  if (status >= 300) throw std::runtime_error("HTTP status " + std::to_string(status));
  file.keep();
  return true;
}

}  // namespace http

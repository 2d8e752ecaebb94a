// Prints the number of lines in the regular files under a directory, as `wc -l` counts them. It reads on IO and counts
// on Default, with one buffer for each of the few files that are open at once, however large they are.
// Symbolic links under the directory are not followed. What cannot be read is reported, and makes the exit status 1.
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <iostream>
#include <memory>
#include <sstream>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>
#include <weft/weft.hpp>

namespace {

namespace fs = std::filesystem;
using weft::Dispatchers, weft::Task;

constexpr std::size_t kOpenFiles = 16;
constexpr std::size_t kBufferSize = std::size_t{64} * 1024;

struct Totals {
  void report(const fs::path& path, std::error_code error) {
    failed = true;
    std::ostringstream line;  // One write, since other threads may report too.
    line << "count_lines: cannot read " << path << ": " << error.message() << '\n';
    std::cerr << line.str();
  }

  std::atomic<std::uint64_t> lines{0};
  std::atomic<bool> failed{false};
};

/// Opens its file on the first read, so that every blocking call but the close is in read().
class Reader {
 public:
  explicit Reader(fs::path path) : path_(std::move(path)) {}

  bool at_end() const { return file_ && std::feof(file_.get()) != 0; }

  /// The next part of the file, valid until the next call. Throws std::system_error.
  std::string_view read() {
    if (!file_) file_.reset(std::fopen(path_.c_str(), "rb"));
    const std::size_t size = file_ ? std::fread(buffer_.get(), 1, kBufferSize, file_.get()) : 0;
    if (!file_ || std::ferror(file_.get()) != 0) throw std::system_error(errno, std::generic_category());
    return {buffer_.get(), size};
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  fs::path path_;
  std::unique_ptr<std::FILE, Close> file_;
  std::unique_ptr<char[]> buffer_ = std::make_unique_for_overwrite<char[]>(kBufferSize);
};

std::uint64_t count_newlines(std::string_view text) {
  std::uint64_t count = 0;
  for (auto at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) ++count;
  return count;
}

Task<> count_file(fs::path path, Totals& totals) {
  try {
    Reader reader(path);
    while (!reader.at_end()) {
      const std::string_view part = co_await weft::with_context(Dispatchers::IO, [&] { return reader.read(); });
      totals.lines += count_newlines(part);
    }
  } catch (const std::system_error& error) {
    totals.report(path, error.code());
  }
}

/// Gives a directory's regular files, and adds its subdirectories to `pending`.
std::vector<fs::path> list(const fs::path& directory, std::vector<fs::path>& pending, Totals& totals) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(directory, error), end; !error && entry != end; entry.increment(error)) {
    std::error_code unknown;
    const fs::file_status status = entry->symlink_status(unknown);
    if (unknown) totals.report(entry->path(), unknown);
    if (fs::is_directory(status)) pending.push_back(entry->path());
    if (fs::is_regular_file(status)) files.push_back(entry->path());
  }
  if (error) totals.report(directory, error);
  return files;
}

Task<> count_tree(fs::path root, Totals& totals) {
  std::vector<fs::path> pending{std::move(root)};
  while (!pending.empty()) {
    const fs::path directory = std::move(pending.back());
    pending.pop_back();
    const auto files = co_await weft::with_context(Dispatchers::IO, [&] { return list(directory, pending, totals); });
    co_await weft::for_each_concurrent(files, kOpenFiles,
                                       [&](const fs::path& file) { return count_file(file, totals); });
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: count_lines DIRECTORY\n";
    return 2;
  }
  Totals totals;
  weft::run_blocking(Dispatchers::Default, count_tree(argv[1], totals));
  std::cout << totals.lines << '\n';
  return totals.failed ? 1 : 0;
}

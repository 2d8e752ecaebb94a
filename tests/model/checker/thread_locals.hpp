#pragma once

#include <cxxabi.h>
#include <link.h>

#include <array>
#include <cstddef>
#include <cstdlib>
#include <cstring>

namespace model {

/// Relacy's threads are fibers of one real thread. To give each its own thread_local variables and its own exception
/// in flight, this copies them to the fiber's stack while other fibers run, and back when it is destroyed.
class SavedThreadLocals {
 public:
  SavedThreadLocals() {
    std::memcpy(variables_.data(), segment().data, segment().size);
    std::memcpy(&exceptions_, abi::__cxa_get_globals(), sizeof exceptions_);
  }
  SavedThreadLocals(const SavedThreadLocals&) = delete;
  SavedThreadLocals& operator=(const SavedThreadLocals&) = delete;
  ~SavedThreadLocals() {
    std::memcpy(segment().data, variables_.data(), segment().size);
    std::memcpy(abi::__cxa_get_globals(), &exceptions_, sizeof exceptions_);
  }

  /// Gives them the values that a new thread has.
  static void reset() {
    std::memset(segment().data, 0, segment().size);
    std::memcpy(segment().data, segment().image, segment().image_size);
    std::memset(abi::__cxa_get_globals(), 0, sizeof(Exceptions));
  }

 private:
  static constexpr std::size_t kMostBytes = 1024;

  /// __cxa_eh_globals, as the Itanium C++ ABI lays it out.
  struct Exceptions {
    void* caught;
    unsigned uncaught;
  };

  struct Segment {
    void* data;
    std::size_t size;
    const void* image;
    std::size_t image_size;
  };

  // The first object that the loader lists is the program itself.
  static int read_program(dl_phdr_info* program, std::size_t /*size*/, void* result) {
    for (int i = 0; i < program->dlpi_phnum; ++i) {
      const auto& header = program->dlpi_phdr[i];
      if (header.p_type != PT_TLS) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      const auto* image = reinterpret_cast<const void*>(program->dlpi_addr + header.p_vaddr);
      *static_cast<Segment*>(result) = {program->dlpi_tls_data, header.p_memsz, image, header.p_filesz};
    }
    return 1;
  }

  static const Segment& segment() {
    static const Segment found = [] {
      Segment result{};
      dl_iterate_phdr(read_program, &result);
      if (result.data == nullptr || result.size > kMostBytes) std::abort();
      return result;
    }();
    return found;
  }

  std::array<std::byte, kMostBytes> variables_;
  Exceptions exceptions_;
};

}  // namespace model

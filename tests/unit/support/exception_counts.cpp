// Shows ThreadSanitizer the reference counts of exceptions. libstdc++ changes them in code that is not instrumented, so
// when two threads share an exception, the sanitizer takes its destruction by the last for a race with the other's
// reads. The linker sends both ways of dropping a reference here, where the same change is made in its sight.
#include <cxxabi.h>

#include <cstddef>
#include <exception>

// NOLINTBEGIN(clang-diagnostic-reserved-identifier,readability-identifier-naming): the linker's names for --wrap.
extern "C" {

void __real___cxa_end_catch();
void __real__ZNSt15__exception_ptr13exception_ptr10_M_releaseEv(void** object);

namespace {

/// How far before an exception its count lies: that is the first member of its header.
std::ptrdiff_t distance_to_count() {
  void* object = abi::__cxa_allocate_exception(1);
  void* header = abi::__cxa_init_primary_exception(object, nullptr, nullptr);
  const std::ptrdiff_t distance = static_cast<char*>(object) - static_cast<char*>(header);
  abi::__cxa_free_exception(object);
  return distance;
}

}  // namespace

// exception_ptr::_M_release(). The last reference is left to the real one, which destroys the exception.
void __wrap__ZNSt15__exception_ptr13exception_ptr10_M_releaseEv(void** object) {
  static const std::ptrdiff_t distance = distance_to_count();
  if (*object == nullptr) return;
  auto* count = reinterpret_cast<int*>(static_cast<char*>(*object) - distance);
  for (int seen = __atomic_load_n(count, __ATOMIC_ACQUIRE); seen != 1;) {
    if (__atomic_compare_exchange_n(count, &seen, seen - 1, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) return;
  }
  __real__ZNSt15__exception_ptr13exception_ptr10_M_releaseEv(object);
}

void __wrap___cxa_end_catch() {
  const std::exception_ptr dropped_in_sight = std::current_exception();
  __real___cxa_end_catch();
}
}
// NOLINTEND(clang-diagnostic-reserved-identifier,readability-identifier-naming)

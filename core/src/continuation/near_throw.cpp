// For x86-64 Linux with libstdc++. Whatever this file does not understand gets an ordinary throw.
#include <weft/continuation/result.hpp>

#ifndef WEFT_HAS_NEAR_THROW

bool weft::detail::is_handling_near_cancelled() noexcept { return false; }

#else

#include <unwind.h>

#include <array>
#include <cstring>
#include <typeinfo>
#include <utility>
#include <weft/scheduler/sanitizers.hpp>

#include "continuation/exception_state.hpp"

// Clang's <unwind.h> declares it and GCC's does not, so it has a name of its own here.
const std::uint8_t* weft_find_fde(std::uintptr_t pc, std::array<void*, 3>& bases) asm("_Unwind_Find_FDE");

namespace weft::detail {
namespace {

/// Reads the exception tables, which are in DWARF's encodings.
struct TableReader {
  static constexpr std::uint8_t kLeb128 = 0x01;
  static constexpr std::uint8_t kAbsolute32 = 0x03;
  static constexpr std::uint8_t kIndirectRelative32 = 0x9b;
  static constexpr std::uint8_t kOmitted = 0xff;

  template <class T>
  T fixed() noexcept {
    T value;
    std::memcpy(&value, std::exchange(at, at + sizeof value), sizeof value);
    return value;
  }

  std::uintptr_t leb128(bool is_signed = false) noexcept {
    std::uintptr_t value = 0;
    for (unsigned shift = 7;; shift += 7) {
      const std::uintptr_t byte = *at++;
      value |= (byte & 0x7f) << (shift - 7);
      if (byte < 0x80) return is_signed && byte >= 0x40 ? value - (std::uintptr_t{1} << shift) : value;
    }
  }
  std::intptr_t signed_leb128() noexcept { return static_cast<std::intptr_t>(leb128(true)); }

  const std::uint8_t* at;
};

/// Whether the unwinder would leave the stack pointer as it is at `pc`, with no pushed arguments to pop.
bool has_no_pushed_arguments(std::uintptr_t pc, std::uintptr_t function) noexcept {
  std::array<void*, 3> bases{};
  TableReader fde{weft_find_fde(pc, bases)};
  if (fde.at == nullptr) return false;
  const auto length = fde.fixed<std::uint32_t>();
  const std::uint8_t* const end = fde.at + length;
  fde.at += 4;
  const auto field = reinterpret_cast<std::intptr_t>(fde.at);
  if (field + fde.fixed<std::int32_t>() != static_cast<std::intptr_t>(function)) return false;  // Another encoding.
  fde.at += 4;
  const auto skip_block = [&] {
    const std::uintptr_t size = fde.leb128();
    fde.at += size;
  };
  skip_block();
  std::uintptr_t pushed = 0;
  for (std::uintptr_t place = function; fde.at < end && place <= pc;) {
    const std::uint8_t code = *fde.at++;
    // clang-format off
    switch (code < 0x40 ? code : code & 0xc0) {
      case 0x2e: pushed = fde.leb128(); break;                  // DW_CFA_GNU_args_size
      case 0x40: place += code & 0x3fU; break;                  // advance_loc
      case 0x02: place += fde.fixed<std::uint8_t>(); break;
      case 0x03: place += fde.fixed<std::uint16_t>(); break;
      case 0x04: place += fde.fixed<std::uint32_t>(); break;
      case 0x00: case 0x0a: case 0x0b: case 0xc0: break;        // nop, remember_state, restore_state, restore
      case 0x0d: case 0x0e: case 0x80: fde.leb128(); break;     // def_cfa_register, def_cfa_offset, offset
      case 0x0c: fde.leb128(); fde.leb128(); break;             // def_cfa
      case 0x0f: skip_block(); break;                           // def_cfa_expression
      case 0x10: fde.leb128(); skip_block(); break;             // expression
      default: return false;
    }
    // clang-format on
  }
  return pushed == 0;
}

/// Fills in the site's landing pad and handlers from the function's table of calls. False if it has no handler.
bool read_call_table(TableReader table, std::uintptr_t pc, std::uintptr_t function, ThrowSite& site) noexcept {
  if (table.at == nullptr || table.fixed<std::uint8_t>() != TableReader::kOmitted) return false;
  site.type_encoding = *table.at++;
  if (site.type_encoding != TableReader::kIndirectRelative32 && site.type_encoding != TableReader::kAbsolute32) {
    return false;
  }
  const std::uintptr_t to_types = table.leb128();
  site.types = table.at + to_types;
  if (*table.at++ != TableReader::kLeb128) return false;
  const std::uintptr_t to_actions = table.leb128();
  for (const std::uint8_t* const actions = table.at + to_actions; table.at < actions;) {
    const std::uintptr_t start = function + table.leb128();
    const std::uintptr_t length = table.leb128();
    const std::uintptr_t pad = table.leb128();
    const std::uintptr_t action = table.leb128();
    if (pc - start >= length) continue;
    site.landing_pad = function + pad;
    site.actions = actions + action - 1;
    return pad != 0 && action != 0;
  }
  return false;
}

/// Null for `catch (...)`.
const std::type_info* caught_type(const ThrowSite& site, std::intptr_t selector) noexcept {
  const std::uint8_t* const entry = site.types - (4 * selector);
  const auto value = TableReader{entry}.fixed<std::int32_t>();
  if (value == 0) return nullptr;
  if (site.type_encoding != TableReader::kAbsolute32)
    return *reinterpret_cast<const std::type_info* const*>(entry + value);
  return reinterpret_cast<const std::type_info*>(static_cast<std::uint32_t>(value));  // NOLINT(*-no-int-to-ptr)
}

/// The selector of the site's first handler for this type, or zero. It moves `object` to the base that is caught.
std::intptr_t find_handler(const ThrowSite& site, const std::type_info& type, void*& object) noexcept {
  if (type.__is_pointer_p()) return 0;
  for (TableReader action{site.actions};;) {
    const std::intptr_t selector = action.signed_leb128();
    if (selector < 0) return 0;  // An exception specification.
    if (selector > 0) {
      const std::type_info* caught = caught_type(site, selector);
      void* base = object;
      if (caught == nullptr || caught->__do_catch(&type, &base, 1)) return object = base, selector;
    }
    const std::intptr_t to_next = TableReader(action).signed_leb128();
    if (to_next == 0) return 0;
    action.at += to_next;
  }
}

void release_header(_Unwind_Reason_Code reason, _Unwind_Exception* exception) noexcept;

/// libstdc++'s __cxa_dependent_exception: a throw of an object that exists already, as by std::rethrow_exception.
struct ThrowHeader {
  static constexpr std::uint64_t kPrimaryClass = 0x474e5543432b2b00;  // "GNUCC++", and 0; a dependent one has 1.

  void* object = nullptr;  // Null while the header is free.
  void* padding = nullptr;
  void (*on_unexpected)() = std::terminate;
  void (*on_terminate)() = std::terminate;
  void* next_caught = nullptr;
  int handlers = 0;
  int selector = 0;
  std::array<void*, 3> for_personality{};
  void* caught_object = nullptr;
  std::uint64_t exception_class = kPrimaryClass + 1;  // From here on, an _Unwind_Exception.
  _Unwind_Exception_Cleanup_Fn cleanup = release_header;
  std::array<std::uintptr_t, 2> for_unwinder{};

  const ExceptionState* thread = nullptr;  // weft's own.
};

// A coroutine cannot suspend in a handler, so an exception ends on its own thread, and one header serves all but a
// throw during another's handler or cleanup.
alignas(16) WEFT_THREAD_LOCAL ThrowHeader header;

/// The Cancelled that every near throw throws, behind the runtime's header. The throws hold no reference to it.
struct alignas(16) {
  std::array<std::byte, 16> references;
  std::array<std::byte, offsetof(ThrowHeader, thread)> header;
  Cancelled object;
} constinit the_cancelled{};

/// False if the runtime is not the one that ThrowHeader describes.
bool set_up_the_cancelled() noexcept {
  void* const start = abi::__cxa_init_primary_exception(&the_cancelled.object,
                                                        const_cast<std::type_info*>(&typeid(Cancelled)), nullptr);
  *static_cast<int*>(start) = 1;
  TableReader fields{reinterpret_cast<std::uint8_t*>(&the_cancelled.header) + offsetof(ThrowHeader, exception_class)};
  return start == &the_cancelled && fields.fixed<std::uint64_t>() == ThrowHeader::kPrimaryClass;
}

// A std::exception_ptr is a counted pointer to the object.
void* object_of(const std::exception_ptr& failure) noexcept { return *reinterpret_cast<void* const*>(&failure); }

void release_header(_Unwind_Reason_Code /*reason*/, _Unwind_Exception* exception) noexcept {
  void*& object =
      *reinterpret_cast<void**>(reinterpret_cast<std::byte*>(exception) - offsetof(ThrowHeader, exception_class));
  if (object != &the_cancelled.object) std::destroy_at(reinterpret_cast<std::exception_ptr*>(&object));
  object = nullptr;
}

bool has_shadow_stack() noexcept {
  std::uintptr_t pointer = 0;
  asm volatile("rdsspq %0" : "+r"(pointer));  // Does nothing if there is none.
  return pointer != 0;
}

/// Whether the site is now ready. Sanitizers and a shadow stack must see the frames leave in the ordinary way.
WEFT_NOINLINE bool look_up(ThrowSite& site, std::uintptr_t return_address) noexcept {
  if (site.claimed.load() || site.claimed.exchange(true)) return false;
  if (has_address_sanitizer() || has_memory_sanitizer() || has_thread_sanitizer() || has_shadow_stack()) return false;
  static const bool is_known_runtime = set_up_the_cancelled();
  if (!is_known_runtime) return false;

  struct Caller {
    std::uintptr_t return_address;
    std::uintptr_t function = 0;
    const void* table = nullptr;
  } caller{return_address};
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* argument) {
        Caller& sought = *static_cast<Caller*>(argument);
        if (_Unwind_GetIP(frame) != sought.return_address) return _URC_NO_REASON;
        sought.function = _Unwind_GetRegionStart(frame);
        sought.table = _Unwind_GetLanguageSpecificData(frame);
        return _URC_END_OF_STACK;
      },
      &caller);
  const std::uintptr_t pc = return_address - 1;
  if (!read_call_table({static_cast<const std::uint8_t*>(caller.table)}, pc, caller.function, site)) return false;
  if (!has_no_pushed_arguments(pc, caller.function)) return false;
  void* object = &the_cancelled.object;
  site.cancelled_selector = static_cast<std::int32_t>(find_handler(site, typeid(Cancelled), object));
  site.return_address.store(return_address, std::memory_order_release);  // Pairs with throw_near().
  return true;
}

/// These two fill the header in and give the selector, or give zero.
std::intptr_t prepare_cancelled(const ThrowSite& site) noexcept {
  if (site.cancelled_selector != 0) header.object = header.caught_object = &the_cancelled.object;
  return site.cancelled_selector;
}

WEFT_NOINLINE std::intptr_t prepare_failure(const ThrowSite& site, const std::exception_ptr& failure) noexcept {
  header.caught_object = object_of(failure);
  const std::intptr_t selector = find_handler(site, *failure.__cxa_exception_type(), header.caught_object);
  if (selector != 0) ::new (static_cast<void*>(&header.object)) std::exception_ptr(failure);
  return selector;
}

}  // namespace

// Returning restores the registers that the caller keeps, as the unwinder would.
WEFT_NOINLINE Landing throw_near(const Outcome& error, ThrowSite& site) {
  volatile std::uintptr_t& return_address = static_cast<std::uintptr_t*>(__builtin_frame_address(0))[1];
  const bool ready = site.return_address.load(std::memory_order_acquire) == return_address;
  if (header.object != nullptr || !(ready || look_up(site, return_address))) throw_far(error);
  const std::intptr_t selector = error.is_failure() ? prepare_failure(site, error.failure()) : prepare_cancelled(site);
  if (selector == 0) throw_far(error);
  header.handlers = 0;
  ExceptionState& thread = ExceptionState::of_this_thread();
  ++thread.uncaught;
  header.thread = &thread;
  return_address = site.landing_pad;
  return {.exception = &header.exception_class, .selector = selector};
}

bool is_handling_near_cancelled() noexcept {
  return header.object == &the_cancelled.object && header.thread->caught == &header;
}

}  // namespace weft::detail

#endif

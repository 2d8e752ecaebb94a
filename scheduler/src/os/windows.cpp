// Windows 10 and later: threads, CPUs, memory and exit. windows_wait.cpp has sleeping.
#ifdef _WIN32

#include <process.h>
#include <windows.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <new>
#include <stdexcept>
#include <system_error>

#include <weft/scheduler/os.hpp>
#include <weft/scheduler/thread.hpp>
#include "thread_name.hpp"

#ifndef _UCRT
#error "weft needs a MinGW-w64 for the Universal CRT: msvcrt does not say when exit() begins. In MSYS2, use UCRT64."
#endif

// MinGW-w64's. A thread_local's destructor does not always go through it: some builds of libstdc++ use atexit().
extern "C" int __mingw_cxa_thread_atexit(void (*function)(void*), void* argument, void* module);

namespace weft::detail::os {
namespace {

/// For what MinGW's import libraries lack. Null if the system does too.
template <class Function>
Function* system_function(const wchar_t* library, const char* name) noexcept {
  return std::bit_cast<Function*>(GetProcAddress(GetModuleHandleW(library), name));
}

/// The program or DLL that holds weft. From now on FreeLibrary leaves it loaded, as weft's threads need.
HMODULE pin_own_module() noexcept {
  static constexpr wchar_t kInside = 0;
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, &kInside, &module);
  return module;
}

constinit BOOLEAN(NTAPI* is_process_ending)() = nullptr;

WEFT_AT_VERY_START void look_at_process() {
  pin_own_module();
  is_process_ending = system_function<BOOLEAN NTAPI()>(L"ntdll.dll", "RtlDllShutdownInProgress");
}

constexpr const char* kEnding =
    "the process is ending, and Windows has stopped weft's threads; in a DLL, finish with weft before main() returns";

constinit void (*on_exit)() = nullptr;
constinit thread_local bool has_called_exit = false;

/// Whether or not the thread's work is over, the C runtime calls this as the thread ends, or first thing in its exit().
void look_for_exit(void* is_at_work) {
  if (!*std::unique_ptr<bool>(static_cast<bool*>(is_at_work))) return;
  has_called_exit = true;
  if (on_exit != nullptr) on_exit();
}

/// Takes `is_at_work`, unless it is null. Clear it when this thread's work is over.
void watch_this_thread(bool* is_at_work) noexcept {
  if (is_at_work != nullptr) __mingw_cxa_thread_atexit(look_for_exit, is_at_work, nullptr);
}

/// Made by the thread that starts another, so that the new one allocates nothing at some later time.
struct ThreadStart {
  std::function<void()> body;
  std::unique_ptr<bool> is_at_work = std::make_unique<bool>(true);
};

unsigned WINAPI run_thread(void* argument) {
  const std::unique_ptr<ThreadStart> start(static_cast<ThreadStart*>(argument));
  bool* const is_at_work = start->is_at_work.release();
  watch_this_thread(is_at_work);
  start->body();
  *is_at_work = false;
  return 0;
}

std::wstring widen(const std::string& text) {
  return std::filesystem::path(std::u8string(text.begin(), text.end())).wstring();
}

std::string narrow(const wchar_t* text) {
  const std::u8string bytes = std::filesystem::path(text).u8string();
  return {bytes.begin(), bytes.end()};
}

std::string description_of(HANDLE thread) {
  const auto get = system_function<HRESULT WINAPI(HANDLE, PWSTR*)>(L"kernelbase.dll", "GetThreadDescription");
  PWSTR wide = nullptr;
  if (get == nullptr || FAILED(get(thread, &wide))) return {};
  return narrow(std::unique_ptr<wchar_t, decltype(&LocalFree)>(wide, &LocalFree).get());
}

constinit thread_local ThreadName own_name{};

}  // namespace

// A thread is born with the CPU mask and priority of its process, and there are no signal masks.
void* Thread::start(const ThreadOptions& options, std::function<void()> body) {
  auto owned = std::make_unique<ThreadStart>(ThreadStart{.body = std::move(body)});
  const auto stack = static_cast<unsigned>(std::min<std::size_t>(options.stack_size, UINT_MAX));
  const std::uintptr_t thread =
      _beginthreadex(nullptr, stack, run_thread, owned.get(), STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr);
  if (thread == 0) throw std::system_error(errno, std::generic_category(), "weft: a thread could not be started");
  static_cast<void>(owned.release());  // The thread has it.
  return std::bit_cast<void*>(thread);
}

void Thread::join() noexcept {
  WaitForSingleObject(handle_, INFINITE);
  detach();
}

void Thread::detach() noexcept { CloseHandle(std::exchange(handle_, nullptr)); }

void name_this_thread(const std::string& prefix, std::size_t number) noexcept {
  own_name = make_thread_name(prefix, number);
  std::array<wchar_t, sizeof(ThreadName)> wide{};
  MultiByteToWideChar(CP_UTF8, 0, own_name.data(), -1, wide.data(), wide.size());
  const auto set = system_function<HRESULT WINAPI(HANDLE, PCWSTR)>(L"kernelbase.dll", "SetThreadDescription");
  if (set != nullptr) set(GetCurrentThread(), wide.data());
}

ThreadName name_of_this_thread() noexcept { return own_name; }

std::uint32_t id_of_this_thread() noexcept { return GetCurrentThreadId(); }

std::string name_of_thread(std::uint32_t id) {
  const std::unique_ptr<void, decltype(&CloseHandle)> thread(OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, id),
                                                             &CloseHandle);
  return thread ? description_of(thread.get()) : std::string();
}

int process_id() noexcept { return static_cast<int>(GetCurrentProcessId()); }

std::string trusted_environment(const char* name) {
  const wchar_t* const value = _wgetenv(widen(name).c_str());
  return value != nullptr ? narrow(value) : "";
}

std::FILE* open_file(const std::string& path, const char* mode) {
  return _wfopen(widen(path).c_str(), widen(mode).c_str());
}

// MEM_RESET spares the pages a trip to the page file, and unlocking what is not locked takes them out of the working
// set.
void discard_pages(void* start, std::size_t size) noexcept {
  SYSTEM_INFO system{};
  GetSystemInfo(&system);
  if (std::align(system.dwPageSize, system.dwPageSize, start, size) == nullptr) return;
  size -= size % system.dwPageSize;
  if (VirtualAlloc(start, size, MEM_RESET, PAGE_READWRITE) != nullptr) VirtualUnlock(start, size);
}

bool has_lost_threads() noexcept { return is_process_ending != nullptr && is_process_ending() != FALSE; }

void refuse_if_threads_are_lost() {
  if (has_lost_threads()) throw std::logic_error(std::string("weft: ") + kEnding);
}

void check_wait_after_fork(unsigned /*lock_naps*/) noexcept {
  if (has_lost_threads()) fatal(kEnding);
}

bool is_inside_exit() noexcept { return has_called_exit; }

// Any thread may load a DLL, but only the main one starts a program.
void before_exit(void (*function)()) noexcept {
  on_exit = function;
  if (pin_own_module() == GetModuleHandleW(nullptr)) watch_this_thread(new (std::nothrow) bool(true));
}

void on_fork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) noexcept {}

// Windows also calls this for the thread that ends the process, when the others have been stopped with their locks
// held.
bool at_thread_exit(void (*function)()) noexcept {
  static const DWORD slot = FlsAlloc([](void* given) {
    if (!has_lost_threads()) reinterpret_cast<void (*)()>(given)();
  });
  return slot != FLS_OUT_OF_INDEXES && FlsSetValue(slot, reinterpret_cast<void*>(function)) != FALSE;
}

// In Wine the call does nothing.
bool can_fence_all_threads() noexcept {
  static const bool is_wine = system_function<const char*()>(L"ntdll.dll", "wine_get_version") != nullptr;
  return !is_wine;
}

void fence_all_threads() noexcept { FlushProcessWriteBuffers(); }

bool is_far_ahead(Instant /*time*/) noexcept { return false; }

// A mask covers one group of up to 64 CPUs. A process that has not been confined within its group may use every group.
std::size_t usable_cpus() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  const bool is_confined = GetProcessAffinityMask(GetCurrentProcess(), &own, &all) != FALSE && own != all;
  const auto count =
      is_confined ? static_cast<DWORD>(std::popcount(own)) : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
  return std::max<std::size_t>(count, 1);
}

}  // namespace weft::detail::os

#endif

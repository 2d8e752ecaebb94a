// What tools/gdb reads. This file alone is always compiled with debug information, and every program links it for
// weft_root_jobs, so the script finds each field by name however the library and the program were built.
#include <weft/builders/waiting.hpp>
#include <weft/job/roots.hpp>
#include <weft/sync/channel_core.hpp>
#include <weft/sync/permit_source.hpp>

#include "continuation/decision.hpp"
#include "debug/probe_table.hpp"
#include "debug/snapshot.hpp"
#include "dispatch/limited_dispatcher.hpp"
#include "flow/flow_wait.hpp"

namespace weft::detail {

// Compilers describe an enumerator, but not always a constant.
enum class DebuggerState : std::uint32_t {
  Cancelling = static_cast<std::uint32_t>(JobCore::kCancelling),
  Completed = static_cast<std::uint32_t>(JobCore::kCompleted),
  Unstarted = static_cast<std::uint32_t>(JobCore::kUnstarted),
  Open = static_cast<std::uint32_t>(JobCore::kOpen),
  BodyDone = static_cast<std::uint32_t>(JobCore::kBodyDone),
  Sealed = static_cast<std::uint32_t>(JobCore::kSealed),
  Suspended = static_cast<std::uint32_t>(Decision::kSuspended),
  Cancellable = static_cast<std::uint32_t>(Decision::kCancellable),
};

enum class DebuggerKind : std::uint16_t {
  Supervisor = static_cast<std::uint16_t>(JobCore::kSupervisor),
  Scoped = static_cast<std::uint16_t>(JobCore::kScoped),
  Shielded = static_cast<std::uint16_t>(JobCore::kShielded),
  Root = static_cast<std::uint16_t>(JobCore::kRoot),
  Cohort = static_cast<std::uint16_t>(JobCore::kCohort),
  Background = static_cast<std::uint16_t>(JobCore::kBackground),
  Concurrent = static_cast<std::uint16_t>(JobCore::kConcurrent),
};

enum class DebuggerQueued : std::uint8_t { Cached = static_cast<std::uint8_t>(Coroutine::Queued::Cached) };

struct DebuggerTypes {
  JobCore* job;
  DebuggerState* state;
  DebuggerKind* kind;
  DebuggerQueued* queued;
  Frame* frame;
  Elements* elements;
  TypedElementBox<Name>* name;
  LimitedDispatcher* limited;
  Delay* delay;
  JobWait* join;
  NamedWait* named;
  Party* party;
  ChannelCore* channel;
  PermitSource* permits;
  flows::detail::FlowWait* flow_wait;
};

// The compiler describes a template's instance only if something has made it.
static_assert(sizeof(TypedElementBox<Name>) != 0);

// Here, because every program links this file. It comes before any static object's constructor, so that a trace is
// written after their destructors.
WEFT_AT_VERY_START static void start_tools() {
  register_probe_observer();
  start_trace_from_environment();
}

constexpr std::string_view kThisFile = __FILE__;
constexpr std::string_view kSourceFolder =
    kThisFile.substr(0, kThisFile.size() - std::string_view("debug/debugger_types.cpp").size());

extern "C" {
constinit const SourceFolder weft_source_folder{.text = kSourceFolder.data(), .size = kSourceFolder.size()};
constinit RootJobs weft_root_jobs{};
WEFT_KEEP constinit const DebuggerTypes* weft_debugger_types = nullptr;
}

}  // namespace weft::detail

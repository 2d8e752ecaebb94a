// From recorded events to the Trace Event format.
//
// A run is a complete slice ("X"). A launch or a wake-up is a slice with no duration, because an arrow must start at a
// slice and the thread may be in no coroutine. The two ends of an arrow share a "bind_id", which ties it to exactly
// these slices; separate flow events would bind to whichever slice the reader has on top at their time.
#include "debug/trace_json.hpp"

#include <nlohmann/json.hpp>
#include <string>
#include <unordered_map>

namespace weft::detail {
namespace {

class TraceWriter {
  using Json = nlohmann::json;
  using Kind = TraceEvent::Kind;

 public:
  TraceWriter(std::FILE* out, Instant start, Instant complete_after) noexcept
      : out_(out), start_(start), complete_after_(complete_after) {}

  void add(const TraceEvent& event) {
    const auto [track, is_new] = open_runs_.try_emplace(event.thread);
    if (is_new && event.thread_name[0] != '\0') {
      put({{"ph", "M"}, {"name", "thread_name"}, {"args", {{"name", event.thread_name.data()}}}}, event.thread);
    }
    std::vector<Run>& runs = track->second;
    if (event.kind == Kind::Created) coroutines_.erase(event.coroutine);
    if (event.kind == Kind::Created || event.kind == Kind::Woken) return put_cause(event);
    if (event.kind == Kind::Resumed) {
      Known& known = known_as(event);
      return runs.push_back({.start = &event, .number = known.number, .arrow = std::exchange(known.arrow, 0)});
    }
    if (!runs.empty() && runs.back().start->coroutine == event.coroutine) {
      put_run(runs.back(), event.time, end_name(event.kind));
      runs.pop_back();
    }
    if (event.kind != Kind::Suspended) coroutines_.erase(event.coroutine);
  }

  void end_open_runs(Instant end) {
    for (const auto& [thread, runs] : open_runs_) {
      for (const Run& run : runs) put_run(run, end, "still running");
    }
  }

  /// A mark across all tracks.
  void put_notice(const std::string& text, Instant time) {
    put({{"ph", "i"}, {"s", "g"}, {"cat", "weft"}, {"name", text}, {"ts", microseconds(time - start_)}}, 0);
  }

 private:
  /// Addresses come round again, so the file numbers the coroutines.
  struct Known {
    std::uint64_t number = 0;
    std::uint64_t arrow = 0;  // The one that ends at its next run, if not zero.
  };

  struct Run {
    const TraceEvent* start;
    std::uint64_t number;
    std::uint64_t arrow;
  };

  static double microseconds(Clock::duration span) { return std::chrono::duration<double, std::micro>(span).count(); }

  static const char* end_name(Kind kind) {
    if (kind == Kind::Suspended) return "suspended";
    if (kind == Kind::Returned) return "returned";
    return kind == Kind::Cancelled ? "cancelled" : "failed";
  }

  Known& known_as(const TraceEvent& event) {
    Known& known = coroutines_[event.coroutine];
    if (known.number == 0) known.number = ++numbers_;
    return known;
  }

  // One with no name goes by its launch site.
  Json slice(const TraceEvent& event, const char* category, const char* prefix, std::uint64_t number) const {
    const std::string site = std::string(event.site.file_name()) + ":" + std::to_string(event.site.line());
    const std::string name = event.name().empty() ? site.substr(site.rfind('/') + 1) : std::string(event.name());
    return {{"ph", "X"},
            {"cat", category},
            {"name", prefix + name},
            {"ts", microseconds(event.time - start_)},
            {"dur", 0},
            {"args", {{"coroutine", number}, {"site", site}}}};
  }

  void put_cause(const TraceEvent& event) {
    Known& known = known_as(event);
    Json entry = event.kind == Kind::Created ? slice(event, "launch", "launch ", known.number)
                                             : slice(event, "wake", "wake ", known.number);
    // Before that time, the run that it led to may have been dropped, and the arrow would end at a later one.
    if (event.time > complete_after_) {
      entry["bind_id"] = known.arrow = ++arrows_;
      entry["flow_out"] = true;
    }
    put(std::move(entry), event.thread);
  }

  void put_run(const Run& run, Instant end, const char* how) {
    Json entry = slice(*run.start, "run", "", run.number);
    entry["dur"] = microseconds(end - run.start->time);
    entry["args"]["end"] = how;
    if (run.arrow != 0) {
      entry["bind_id"] = run.arrow;
      entry["flow_in"] = true;
    }
    put(std::move(entry), run.start->thread);
  }

  void put(Json entry, std::uint32_t thread) {
    entry["pid"] = process_;
    entry["tid"] = thread;
    std::fputs(std::exchange(separator_, ",\n"), out_);
    std::fputs(entry.dump(-1, ' ', false, Json::error_handler_t::replace).c_str(), out_);
  }

  std::FILE* const out_;
  const Instant start_;
  const Instant complete_after_;
  const int process_ = os::process_id();
  const char* separator_ = "\n";
  std::unordered_map<std::uint32_t, std::vector<Run>> open_runs_;  // By thread, the innermost last.
  std::unordered_map<const void*, Known> coroutines_;
  std::uint64_t numbers_ = 0;
  std::uint64_t arrows_ = 0;
};

}  // namespace

// One entry at a time, since there may be millions.
TraceSummary write_trace_json(std::FILE* out, const TraceBuffer& buffer, Instant start, Instant end) {
  const std::vector<TraceBuffer::Entry> events = buffer.events();
  const std::string dropped = std::to_string(buffer.dropped());
  std::fputs(R"({"traceEvents":[)", out);
  TraceWriter writer(out, start, buffer.complete_after());
  if (buffer.dropped() != 0) writer.put_notice(dropped + " events were dropped before here", buffer.complete_after());
  for (const TraceBuffer::Entry& entry : events) writer.add(*entry.event);
  writer.end_open_runs(end);
  std::fprintf(out, "\n],\"otherData\":{\"dropped_events\":%s}}\n", dropped.c_str());
  return {.events = events.size(), .dropped = buffer.dropped()};
}

}  // namespace weft::detail

#include <array>
#include <weft/dispatch/dispatchers.hpp>
#include <weft/job/roots.hpp>
#include <weft/scheduler/thread_number.hpp>

namespace weft::detail {
namespace {

class alignas(kCacheLine) RootJob final : public JobCore {
 public:
  RootJob() noexcept : JobCore(Root | Supervisor, true, {}) { dispatcher_ = &Dispatchers::Default.base(); }
};

std::array<RootJob, 16>& roots() noexcept {
  static Undying<std::array<RootJob, 16>> jobs;
  return jobs.value;
}

}  // namespace

JobCore& root_job() noexcept { return roots()[this_thread_number() % roots().size()]; }

std::vector<LiveJob> live_jobs() {
  std::vector<LiveJob> jobs;
  const auto add_children = [&](const JobCore& parent, std::optional<std::size_t> place) {
    for (auto& child : parent.children()) jobs.push_back({.job = std::move(child), .parent = place});
  };
  for (const RootJob& root : roots()) add_children(root, std::nullopt);
  for (std::size_t i = 0; i < jobs.size(); ++i) add_children(*jobs[i].job, i);
  return jobs;
}

std::string describe(const JobCore& job) { return describe_coroutine(job.name(), job.site()); }

}  // namespace weft::detail

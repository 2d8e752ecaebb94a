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

struct Roots {
  Roots() noexcept {
    for (std::size_t i = 0; i < jobs.size(); ++i) weft_root_jobs[i] = &jobs[i];
  }

  std::array<RootJob, std::tuple_size_v<RootJobs>> jobs;
};

}  // namespace

const RootJobs& root_jobs() noexcept {
  static Undying<Roots> roots;
  return weft_root_jobs;
}

JobCore& root_job() noexcept { return *root_jobs()[this_thread_number() % weft_root_jobs.size()]; }

std::vector<LiveJob> live_jobs() {
  std::vector<LiveJob> jobs;
  const auto add_children = [&](const JobCore& parent, std::optional<std::size_t> place) {
    for (auto& child : parent.children()) jobs.push_back({.job = std::move(child), .parent = place});
  };
  for (const JobCore* root : root_jobs()) add_children(*root, std::nullopt);
  for (std::size_t i = 0; i < jobs.size(); ++i) add_children(*jobs[i].job, i);
  return jobs;
}

std::string describe(const JobCore& job) { return describe_coroutine(job.name(), job.site()); }

}  // namespace weft::detail

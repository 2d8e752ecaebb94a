#include "builders/wind_down.hpp"

#include <weft/job/roots.hpp>

#include "dispatch/process_dispatchers.hpp"

namespace weft::detail {

bool cancel_coroutines_on(const DispatcherBase& dispatcher) {
  struct Standing {
    bool ours = false;
    bool shielded = false;
    bool stranded = false;
  };
  const std::vector<LiveJob> jobs = live_jobs();
  std::vector<Standing> standings(jobs.size());

  for (std::size_t i = 0; i < jobs.size(); ++i) {
    JobCore& job = *jobs[i].job;
    const Ref<DispatcherBase> own = job.shared_dispatcher();
    if (!own) continue;
    Standing& standing = standings[i];
    standing.ours = leads_to(own.get(), dispatcher);
    standing.shielded = job.is(JobCore::Shielded) || (jobs[i].parent && standings[*jobs[i].parent].shielded);
    if (standing.shielded) {
      standing.stranded = !standing.ours && own->runs_on_this_thread();
    } else {
      if (standing.ours) job.cancel();
      standing.stranded = !standing.ours || job.awaits_callback();
    }
  }

  bool progressing = false;
  for (std::size_t i = jobs.size(); i-- != 0;) {
    if (standings[i].stranded && jobs[i].parent) standings[*jobs[i].parent].stranded = true;
    progressing = progressing || (standings[i].ours && !standings[i].stranded);
  }
  return progressing;
}

}  // namespace weft::detail

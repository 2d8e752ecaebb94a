# Faults put into the checked copy on purpose, to show that the models can find them. See checked_copy.cmake.

set(relaxed std::memory_order_relaxed)
set(acquire std::memory_order_acquire)
set(release std::memory_order_release)
set(acq_rel std::memory_order_acq_rel)
set(seq_cst std::memory_order_seq_cst)
set(nothing "void()")

set(file scheduler/src/work_deque.hpp)
mutate(push_is_relaxed ${file} "bottom_.store(bottom + count, " ${seq_cst} ${relaxed})
mutate(pop_claims_with_release ${file} "bottom_.store(last, " ${seq_cst} ${release})
mutate(pop_takes_last_without_cas ${file} "if (" "top < last" "top <= last")
mutate(new_ring_is_relaxed ${file} "shared_.store(owned_.get(), " ${release} ${relaxed})
mutate(slot_take_is_relaxed ${file} "task_.exchange(nullptr, " ${acquire} ${relaxed})
mutate(slot_put_is_relaxed ${file} "task_.exchange(task, " ${seq_cst} ${relaxed})

set(file scheduler/src/permits.hpp)
mutate(permits_are_read_with_acquire ${file} "std::uint64_t word = word_.load(" ${seq_cst} ${acquire})

set(file scheduler/src/worker.cpp)
mutate(no_look_after_freeing_permit ${file} "if (pool_.permits.release()) " "pool_.recheck_cpu()" ${nothing})
mutate(blocking_summons_is_not_passed_on ${file} "if (task != nullptr) " "pool_.recheck_blocking()" ${nothing})
mutate(handoff_needs_no_permit ${file} "if (" "!try_acquire_permit()" false)

set(file scheduler/src/worker_search.cpp)
mutate(no_look_after_search ${file} "if (pool_.permits.end_search()) " "pool_.recheck_cpu()" ${nothing})

set(file scheduler/src/worker_idle.cpp)
mutate(no_last_look ${file} "if (" "pool_.has_cpu_tasks()" false)
mutate(watcher_ignores_stuck_slot ${file} "if (" "stuck && occupied" false)
mutate(watch_is_not_passed_on ${file} "if (" "summons_ == Summons::Blocking" false)
mutate(sleeper_leaves_without_retiring ${file} "return " "!pool_.crew.try_retire(*this) && park(Instant::max())"
  "pool_.crew.try_retire(*this), false")

set(file scheduler/src/scheduler_state.cpp)
mutate(shutdown_ignores_producers ${file} "  " "cpu_queue.wait_for_producers()" ${nothing})

set(file core/include/weft/continuation/decision.hpp)
mutate(decision_does_not_release ${file} "static_cast<Word>(to), " ${acq_rel} ${acquire})
mutate(suspend_ignores_early_resume ${file} "      if (" "(word & kResumed) != 0" false)
mutate(suspend_ignores_interrupt ${file} "} else if (" "cancellable && (word & kInterrupted) != 0" false)
mutate(resume_ignores_pin ${file} "const bool ours = " "(word & (kSuspended | kPinned)) == kSuspended"
  "(word & kSuspended) != 0")

set(file core/include/weft/continuation/continuation_state.hpp)
mutate(resume_ignores_cancellation ${file} "return " "(word & kCancelled) != 0" false)
mutate(leave_is_relaxed ${file} "word_.fetch_sub(kWaiting, " ${acq_rel} ${relaxed})

set(file core/include/weft/continuation/coroutine.hpp)
mutate(job_release_is_relaxed ${file} "refs_.fetch_sub(kHandleRef, " ${acq_rel} ${relaxed})
mutate(job_state_is_relaxed ${file} "state_.store(state, " ${release} ${relaxed})

set(file core/src/job/job_tree.cpp)
mutate(attach_ignores_seal ${file} "if (" "(theirs & (Sealed | Closed)) != 0" false)
mutate(attach_ignores_cancellation ${file} "born_cancelled = " "(theirs & Cancelling) != 0" false)

set(file core/include/weft/job/job_core.hpp)
mutate(hook_ignores_completion ${file} "    if (" "is(Completed)" false)
mutate(seal_ignores_children ${file} "!= BodyDone || " "!children_.empty()" false)

set(file core/src/builders/fork.cpp)
mutate(arrival_is_relaxed ${file} "pending_.fetch_sub(count, " ${acq_rel} ${relaxed})

set(file core/include/weft/continuation/resume_loop.hpp)
mutate(lingerers_never_leave ${file} "  if (" "loop_state.lingering != nullptr" false)

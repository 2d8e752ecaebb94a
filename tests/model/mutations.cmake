# Faults put into the checked copy on purpose, to show that the models can find them. See checked_copy.cmake.

set(relaxed std::memory_order_relaxed)
set(acquire std::memory_order_acquire)
set(release std::memory_order_release)
set(acq_rel std::memory_order_acq_rel)
set(seq_cst std::memory_order_seq_cst)
set(nothing "void()")

set(file scheduler/src/bias.cpp)
mutate(revocation_has_no_fence ${file} "  " "os::fence_all_threads()" ${nothing})
mutate(revocation_does_not_wait ${file} "std::uint32_t depth = " "depth_.load(${acquire})" 0U)

set(file scheduler/include/weft/scheduler/bias.hpp)
mutate(leaving_bias_is_relaxed ${file} " - 1, " ${release} ${relaxed})
mutate(answer_is_relaxed ${file} "mode_.store(Mode::Off, " ${release} ${relaxed})
mutate(owner_ignores_revocation ${file} "if (" "depth() != 1" true)

set(file scheduler/src/local_queue.cpp)
mutate(idle_queue_takes_tasks ${file} "    if (" "empty()" false)

set(file scheduler/include/weft/scheduler/local_worker.hpp)
mutate(slot_is_not_watched ${file} "} else if (" "!permits_.is_watched() || has_slot_credit()" false)

set(file scheduler/src/worker.cpp)
mutate(no_look_after_freeing_permit ${file} "if (pool_.permits.release()) " "pool_.recheck_cpu()" ${nothing})
mutate(no_look_after_offering_permit ${file} "    if (queue_.empty() && " "pool_.cpu_queue.empty()" true)
mutate(kept_permit_stays ${file} "if (offer == Offer::None || " "offer == Offer::Taken" "offer != Offer::InUse")
mutate(blocking_wake_is_not_passed_on ${file} "if (task != nullptr) " "pool_.recheck_blocking()" ${nothing})
mutate(handoff_needs_no_permit ${file} "if (" "!try_acquire_permit()" false)

set(file scheduler/src/blocked_worker.cpp)
mutate(blocked_poller_stays_idle ${file} "  " "worker_->stop_idling_in_poller()" ${nothing})

set(file scheduler/src/worker_search.cpp)
mutate(searcher_forgets_blocking_tasks ${file} "  " "pool_.recheck_blocking()" ${nothing})
mutate(no_look_after_search ${file} "    " "pool_.recheck_cpu()" ${nothing})

set(file scheduler/src/worker_idle.cpp)
mutate(no_last_look ${file} "  " "pool_.recheck_cpu()" ${nothing})
mutate(sleeper_leaves_without_retiring ${file} "return " "!pool_.workers.try_retire(*this) && park(Instant::max())"
  "pool_.workers.try_retire(*this), false")
mutate(poller_is_not_woken ${file} "  if (" "is_polling()" false)

set(file scheduler/src/scheduler_state.cpp)
mutate(arrival_ignores_unused_permit ${file} "now.free != 0 || " "free_unused_permits()" false)
mutate(shutdown_ignores_producers ${file} "  " "cpu_queue.wait_for_producers()" ${nothing})

set(file scheduler/src/monitor.cpp)
mutate(alarm_stays_down_during_look ${file} "    " "alarm_.store(Instant::max())" ${nothing})
mutate(stalled_timers_get_no_help ${file} "      " "help_stalled_shard(shard)" ${nothing})

set(file scheduler/src/monitor_tick.cpp)
mutate(stuck_slot_stays ${file} "share == Share::Slot ? " "!is_stuck || !queue.has_slot_task()" true)
mutate(stall_is_ignored ${file} "is_stalled = " "ticks_with_no_cpu_task_ == kTicksBeforeStall" false)

set(file scheduler/src/timer_queue.cpp)
mutate(cancel_trusts_its_hint ${file} "if (" "queue_.load(${relaxed}) != queue" false)
# Taking out one that has left would crash the run before the fault shows.
mutate(cancel_trusts_its_hint ${file} "    " "queue->remove(*this)"
       "(queue_.load(${relaxed}) == queue ? queue->remove(*this) : void())")

set(file core/src/continuation/state_lock.hpp)
mutate(decision_does_not_release ${file} "next.word(), " ${acq_rel} ${acquire})
mutate(unlock_is_relaxed ${file} "word_.store(state.word(), " ${release} ${relaxed})
mutate(update_ignores_lock ${file} "if (" "State(word).is(Coroutine::kLocked)" false)

set(file core/src/continuation/coroutine.cpp)
mutate(lock_ignores_bias ${file} "  " "coroutine.share()" ${nothing})

set(file core/src/continuation/decision.hpp)
mutate(suspend_ignores_early_resume ${file} "    if (" "state.is(kResumed)" false)
mutate(resume_ignores_pin ${file} "const bool ours = " "(state.bits() & (kSuspended | kPinned)) == kSuspended"
  "state.is(kSuspended)")

mutate(suspend_ignores_interrupt ${file} "if (" "cancellable && state.is(Coroutine::kCancelling)" false)
mutate(listener_ignores_pin ${file} "bool is_over) noexcept {\n    if (" "state.is(kPinned)" false)

set(file core/include/weft/continuation/continuation_state.hpp)
mutate(resume_ignores_cancellation ${file} "return " "(word & kCancelled) != 0" false)
mutate(leave_is_relaxed ${file} "word_.fetch_sub(kWaiting, " ${acq_rel} ${relaxed})

set(file core/src/dispatch/dispatched_continuation.cpp)
mutate(queue_ignores_revocation ${file} "return " "state.is(kRevoked)" false)

set(file core/src/job/attach.hpp)
mutate(attach_ignores_seal ${file} "if (" "lock.state.is(kSealed | kClosed)" false)
mutate(attach_ignores_cancellation ${file} "if (" "lock.state.is(kCancelling) && !is(kShielded)" false)

set(file core/src/job/job_tree.cpp)
mutate(hook_ignores_completion ${file} "  if (" "lock.state.is(kCompleted)" false)

set(file core/src/job/job_state.hpp)
mutate(seal_ignores_children ${file} "kBodyDone) || " "has_children" false)
mutate(unread_result_stays ${file} "return " "state.is(JobCore::kHoldsResult)" false)

set(file core/src/dispatch/place_shelves.hpp)
mutate(no_look_after_shelving ${file} "exchange(true) && (" "is_open()" true)
mutate(no_look_after_closing ${file} "if (" "shelf(++last_robbed_).try_take()" false)

set(file core/src/builders/fork.cpp)
mutate(late_branch_is_not_stopped ${file} "if (" "is_stopped_.load(${relaxed})" false)

set(file core/src/flow/hot_core.cpp)
mutate(emit_wakes_nobody ${file} "    " "after.wake_all(idle_)" ${nothing})
mutate(update_ignores_version ${file} "return " "end() == seen.version" true)
mutate(cancelled_offer_stays ${file} "if (" "is_offered() && emitters_.front() == &emitter" false)
mutate(leaver_frees_no_emitter ${file} "(-1, after);\n      " "core_.settle(after)" ${nothing})

set(file core/include/weft/sync/element_queue.hpp)
mutate(push_is_relaxed ${file} "pushed_.load(${relaxed}) + 1, " ${release} ${relaxed})

set(file core/src/sync/element_queue.cpp)
mutate(sender_waits_without_a_last_look ${file} "  if (" "has_fewer_than(count)" false)
mutate(full_buffer_is_not_confirmed ${file} "bool watch) noexcept {\n  const SpinGuard guard(" "front_lock_" "*new SpinLock")
mutate(watch_leaves_window_open ${file} "    front_limit_.store(" "popped_.load(${relaxed})" "front_limit_.load()")

set(file core/src/sync/channel_core.cpp)
mutate(receiver_waits_without_a_last_look ${file} "if (!Sends && " "!buffer_.is_empty()" false)
mutate(receiver_does_not_refill ${file} "refills = " "buffer_.is_watched()" false)
mutate(sender_overtakes ${file} "  if (" "senders_.empty() && has_room()" "has_room()")
mutate(withdrawn_party_stays ${file} "  if (" "party.queued_" false)
mutate(waiter_leaves_window_open ${file} "party.keep_channel();\n  " "buffer_.shut_back()" ${nothing})
mutate(passed_clauses_get_no_second_look ${file} "passed != nullptr && " "!passed->are_still_idle()" false)

set(file core/src/sync/passed_clauses.hpp)
mutate(stamps_are_ignored ${file} "return " "stamp == stamp_" true)

set(file core/src/sync/channel_closing.cpp)
mutate(destructor_does_not_wait ${file} "SpinGuard guard(" "*held" "*new SpinLock")

set(file core/src/sync/claim.hpp)
mutate(loser_takes_effect ${file} "return " "arbiter_ != nullptr && arbiter_->is_decided()" false)

set(file core/include/weft/sync/semaphore.hpp)
mutate(cancelled_waiter_keeps_permit ${file} "    " "pass_on(count)" ${nothing})

set(file core/include/weft/sync/permit_source.hpp)
mutate(permit_returns_relaxed ${file} "word + count, " ${release} ${relaxed})

set(file core/src/sync/permit_source.cpp)
mutate(lock_does_not_guard_word ${file} " : " "word_.fetch_or(kGuarded, ${acquire})" "word_.load(${acquire})")
mutate(coming_back_takes_regardless ${file} "has_taken || " "take_or_queue_locked(waiter.count_, &waiter, free)"
       "(free -= waiter.count_, true)")
mutate(withdrawal_grants_nothing ${file} "(waiter);\n  " "unlock_and_grant(free)" "unlock(free)")

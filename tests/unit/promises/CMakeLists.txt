weft_gtest(promises_test OPTIMISED blocking_test.cpp buried_in_view_test.cpp cached_branch_test.cpp
  cancelled_in_queue_test.cpp children_test.cpp fairness_test.cpp lock_convoy_test.cpp permits_test.cpp
  ready_awaits_test.cpp stuck_workers_test.cpp teardown_test.cpp timers_test.cpp)

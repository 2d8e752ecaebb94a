# shellcheck shell=bash
# `tools/run coverage`. Runs in the checkout's root, after setup.sh.

# Every transition of a job's state word is in these.
transition_files=(core/src/job/job_state.hpp core/src/continuation/decision.hpp)

# check_coverage <seconds>: fails unless a stress run of that length takes every line and branch of the transitions.
check_coverage() {
  local folder=build/coverage
  need_build_tools
  need_programs clang++-19:clang-19 llvm-cov-19:llvm-19
  need_sanitizer_runtime
  cmake --preset coverage
  cmake --build "$folder" --target weft-stress
  LLVM_PROFILE_FILE=$folder/stress.profraw "$folder/bin/weft-stress" --seconds "$1"
  llvm-profdata-19 merge "$folder/stress.profraw" --output "$folder/stress.profdata"
  local profile=("$folder/bin/weft-stress" --instr-profile "$folder/stress.profdata")
  llvm-cov-19 report "${profile[@]}" core/src/job core/src/continuation
  llvm-cov-19 export --format=lcov "${profile[@]}" "${transition_files[@]}" | awk -F '[:,]' -v files=${#transition_files[@]} '
    $1 == "SF" { file = $2; --files }
    ($1 == "DA" || $1 == "BRDA") && $NF + 0 == 0 { print file ":" $2 ": not reached"; missed = 1 }
    END { exit missed || files }' || die "stress has left out a transition"
  say "stress has reached every transition"
}

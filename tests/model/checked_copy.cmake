# cmake -DSOURCE=<weft's root> -DCOPY=<folder> "-DFILES=<paths below the root>" -P checked_copy.cmake
#
# Copies weft's sources for the model checker. The copy differs in three ways: the checker's primitives replace the
# standard library's; a few sizes are smaller, so that a handful of tasks reaches every path; and it has the faults of
# mutations.cmake, each switched off until a test names it. Line numbers stay as they are.

foreach(file IN LISTS FILES)
  file(READ "${SOURCE}/${file}" text)
  string(REPLACE "std::atomic<" "::model::Atomic<" text "${text}")
  string(REPLACE "std::mutex" "::model::Mutex" text "${text}")
  string(REPLACE "std::condition_variable" "::model::ConditionVariable" text "${text}")
  string(REPLACE "Clock::now()" "::model::now()" text "${text}")
  string(REGEX REPLACE "(kLanes|kPatientRounds|kRoundsPerCloseLook|kBatch|kCalm|kWidest|kLongLine|kFirstCapacity|kSlicesForQuickTimer|kTicksBeforeStall|kTicksBeforeWholeLine|kFewestInSegment) = [0-9]+" "\\1 = 2"
    text "${text}")
  string(REGEX REPLACE "(kPausesPerRound|kPausesBeforeSleep) = [0-9]+" "\\1 = 0" text "${text}")
  string(REGEX REPLACE "(kPausesForAnswer|kPoolBins|kHandOversInTick) = [0-9]+" "\\1 = 1" text "${text}")
  string(REGEX REPLACE "kSegmentBytes = [0-9]+" "kSegmentBytes = 64" text "${text}")
  string(REGEX REPLACE "([^d]) spin_while\\(" "\\1 ::model::spin_while(" text "${text}")
  set("text_${file}" "${text}")
endforeach()

# mutate(<name> <file> <before> <old> <new>): where <old> follows <before>, the mutation has <new> instead.
# Both are expressions. If the text is not found, the tests that name the mutation fail, and say so.
function(mutate name file before old new)
  string(REPLACE "${before}${old}" "${before}(::model::broken(\"${name}\") ? (${new}) : (${old}))"
    text "${text_${file}}")
  set("text_${file}" "${text}" PARENT_SCOPE)
endfunction()

include("${CMAKE_CURRENT_LIST_DIR}/mutations.cmake")

foreach(file IN LISTS FILES)
  file(WRITE "${COPY}/next" "#line 1 \"${SOURCE}/${file}\"\n${text_${file}}")
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY "${COPY}/${folder}")
  file(COPY_FILE "${COPY}/next" "${COPY}/${file}" ONLY_IF_DIFFERENT)
endforeach()

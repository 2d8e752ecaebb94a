#pragma once

#include <cstdint>

namespace weft::detail {

/// The bits of a coroutine's state word. JobCore has the table of states, and changes them.
struct StateBits {
  enum State : std::uint32_t {
    // What kind of job it is. Constant.
    Supervisor = 1U << 0,  ///< Its children fail alone.
    Scoped = 1U << 1,      ///< Its outcome goes to a waiting caller, not to its parent.
    Launched = 1U << 2,    ///< Nobody can await its failure, so it goes to a handler.
    Shielded = 1U << 3,    ///< Its parent's cancellation passes it by.
    RunsAlways = 1U << 4,  ///< Its block starts even if it has been cancelled.
    HoldsValue = 1U << 5,  ///< Its result has a destructor.
    Root = 1U << 6,        ///< The unseen parent of jobs that have none.

    // Its context. Constant once it is attached.
    OwnsDispatcher = 1U << 7,   ///< Else it borrows its parent's.
    OwnsElements = 1U << 8,     ///< Likewise.
    HasThreadLocals = 1U << 9,  ///< Some element installs one.
    Owned = 1U << 10,           ///< It is in the tree of an OwnedScope.

    // Its life.
    Unstarted = 1U << 11,      ///< Lazy, and not yet started.
    Open = 1U << 12,           ///< It has no block, and stays active until it is closed or cancelled.
    Closed = 1U << 13,         ///< It takes no more children.
    Cancelling = 1U << 14,     ///< Cancelled or failed. Stays set after completion.
    Abandoned = 1U << 15,      ///< Cancelled while Unstarted or Open: the canceller ends its body.
    BodyDone = 1U << 16,       ///< Its block has ended.
    Sealed = 1U << 17,         ///< Its outcome is fixed.
    Completed = 1U << 18,      ///< Its closure and context are gone, and its outcome may be read.
    NeedsCleanup = 1U << 19,   ///< Sealing it has something to free.
    HasStopSource = 1U << 20,  ///< Its block took a std::stop_token.

    // How it ended.
    FailedFirst = 1U << 21,  ///< A failure, not a cancellation, was the first cause.
    TimedOut = 1U << 22,     ///< Its own timer was the first cause.
    LostChild = 1U << 23,    ///< Its cancellation reached a child that was still active.
    Unanswered = 1U << 24,   ///< No parent or handler has taken its failure.
    Observed = 1U << 25,     ///< Its failure has been thrown to an awaiter, or reported.
    Consumed = 1U << 26,     ///< An awaiter has taken its move-only value.

    // For the branches of await_all() below it that are not jobs.
    ForkHasJobs = 1U << 27,    ///< Some other branch has become one.
    ForkCancelled = 1U << 28,  ///< cancel_children() was called.
    Forked = 1U << 29,         ///< It is itself a fork's group, if Scoped, or else a branch. Constant.

    HasHandlers = 1U << 30,  ///< on_completion() has been called, so its outcome may be read with no handle.
  };
};

}  // namespace weft::detail

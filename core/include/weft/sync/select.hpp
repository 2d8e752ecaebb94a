#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>
#include <weft/builders/block.hpp>
#include <weft/job/deferred.hpp>
#include <weft/sync/channel.hpp>
#include <weft/sync/choice.hpp>

namespace weft {
namespace detail {

// Each kind of clause has `Result<Value> take(const Wait& wait)`, for when it has won.

/// What a ReceiveClause has to destroy. In a class with virtual functions, that would cost stores to the vptr.
template <class T>
class LazyReceiver {
 protected:
  /// It cannot borrow the channel: arguments are made in any order, so a temporary handle may die before a Loan.
  explicit LazyReceiver(const ChannelRef& channel) noexcept : owner_(channel.owner) {}
  LazyReceiver(LazyReceiver&& unmade) noexcept : owner_(std::move(unmade.owner_)) {}
  ~LazyReceiver() {
    if (is_made_) std::destroy_at(&receiver_);
  }

  Party& make(ChannelCore& channel) noexcept {
    if (std::exchange(is_made_, true)) return receiver_;
    return std::construct_at(&receiver_, channel, std::move(owner_))->prepared();
  }
  Receiver<T>& made() noexcept { return receiver_; }

 private:
  Ref<Shared> owner_;
  bool is_made_ = false;
  union {
    Receiver<T> receiver_;
  };
};

template <class T>
class ReceiveClause : LazyReceiver<T>, public ReceivingClause {
 public:
  using Value = std::optional<T>;

  explicit ReceiveClause(const ChannelRef& channel) : ReceiveClause(channel, channel.checked()) {}

  Result<Value> take(const Wait& wait) { return this->made().take(wait); }

 private:
  ReceiveClause(const ChannelRef& handle, ChannelCore& core) noexcept
      : LazyReceiver<T>(handle), ReceivingClause(core) {}

  Party& receiver() noexcept final { return this->make(channel()); }
  bool enroll() noexcept final { return receiver().enroll(*this); }
  bool retire() noexcept final { return this->made().withdraw(), false; }
};

template <class T>
class SendClause : public Clause {
 public:
  using Value = void;

  /// Like a ReceivingClause, it cannot borrow the channel.
  template <class... Args>
  explicit SendClause(const ChannelRef& channel, Args&&... args) : sender_(channel, std::forward<Args>(args)...) {
    sender_.keep_channel();
  }

  Result<> take(const Wait& wait) { return sender_.take(wait); }

 private:
  bool enroll() noexcept final { return sender_.prepared().enroll(*this); }
  bool retire() noexcept final { return sender_.withdraw(), false; }

  Sender<T> sender_;
};

class JoinClause : public JobClause {
 public:
  using Value = void;

  explicit JoinClause(const Job& job) : JobClause(job) {}

  static Result<> take(const Wait& wait) noexcept {
    return wait.waiter().is_cancelled() ? Result<>::cancelled() : Result<>::success();
  }
};

template <class T>
class AwaitClause : public JobClause {
 public:
  using Value = T;

  explicit AwaitClause(const Deferred<T>& deferred) : JobClause(deferred) {}

  Result<T> take(const Wait& wait) {
    const Coroutine& waiter = wait.waiter();
    if (job_->is_cancelled()) return Result<T>::from_exception(error_for(waiter, *job_));
    return waiter.is_cancelled() ? Result<T>::cancelled() : Await<T>::take(*job_);
  }
};

class TimeoutClause : public Clause {
 public:
  using Value = void;

  explicit TimeoutClause(Duration delay) noexcept : Clause(Sort::LastResort), delay_(delay) {}

  static Result<> take(const Wait& wait) noexcept { return JoinClause::take(wait); }

 private:
  bool enroll() noexcept final { return choice().call_after(delay_, *this); }
  bool retire() noexcept final { return false; }

  Duration delay_;
};

template <class Handler, class Value>
struct HandlerResult : std::invoke_result<Handler&, Value> {};

template <class Handler>
struct HandlerResult<Handler, void> : std::invoke_result<Handler&> {};

/// A clause with its handler.
template <class Kind, class Handler>
class [[nodiscard]] Case final : public Kind {
  using Given = typename Kind::Value;
  static_assert(
      requires { typename HandlerResult<Handler, Given>::type; },
      "weft: the handler of on_receive takes a std::optional of the element, that of on_await the value, and "
      "the others nothing");

 public:
  using Returned = typename HandlerResult<Handler, Given>::type;

  template <class... Args>
  explicit Case(std::in_place_t /*tag*/, Handler&& handler, Args&&... args)
      : Kind(std::forward<Args>(args)...), handler_(std::move(handler)) {}

  /// Leaves the clause out of the select unless `condition` holds.
  Case when(bool condition) && {
    this->enabled = this->enabled && condition;
    return std::move(*this);
  }

  friend Returned call_handler(Case& chosen, [[maybe_unused]] Result<Given>& given) {
    if constexpr (std::is_void_v<Given>) {
      return chosen.handler_();
    } else {
      return chosen.handler_(std::move(given.value()));
    }
  }

  friend Handler& handler_of(Case& chosen) noexcept { return chosen.handler_; }

 private:
  [[no_unique_address]] Handler handler_;
};

template <class Kind, class Handler, class... Args>
Case<Kind, Handler> make_case(Handler handler, Args&&... args) {
  return Case<Kind, Handler>(std::in_place, std::move(handler), std::forward<Args>(args)...);
}

template <class C>
concept IsCase = std::derived_from<C, Clause>;

template <class R>
concept IsCaseRange = std::ranges::input_range<R> && IsCase<std::ranges::range_value_t<R>>;

/// What select() takes.
template <class C>
concept Selectable = IsCase<C> || IsCaseRange<C>;

/// What a Select holds for it: the case, or a vector of them.
template <Selectable C>
decltype(auto) hold_cases(C& given) {
  if constexpr (IsCase<C>) {
    return std::move(given);
  } else {
    std::vector<std::ranges::range_value_t<C>> cases;
    if constexpr (std::same_as<C, decltype(cases)>) {
      cases.swap(given);
    } else {
      if constexpr (std::ranges::sized_range<C>) cases.reserve(std::ranges::size(given));
      for (auto&& each : given) {
        if (each.is_spent) throw_empty("clause");
        cases.push_back(std::move(each));
        each.is_spent = true;  // NOLINT(bugprone-use-after-move)
      }
    }
    return cases;
  }
}

template <class C>
using HeldCases = std::remove_reference_t<decltype(hold_cases(std::declval<C&>()))>;

template <class Held>
auto cases_in(Held& held) noexcept {
  if constexpr (IsCase<Held>) {
    return std::span<Held, 1>(&held, 1);
  } else {
    return std::span(held);
  }
}

WEFT_BEGIN_COROUTINE_TEMPLATES

/// Gives the result of the winner's handler. Each of `Cases` is one, or a vector.
template <class T, bool IsFair, class... Cases>
class WEFT_MUST_AWAIT Select final : public Operation<T>, Choice {
  static constexpr bool kIsFixed = (IsCase<Cases> && ...);

 public:
  explicit Select(Cases&&... cases) : cases_(std::move(cases)...) {}

  bool start(Frame& caller) {
    std::apply([this](Cases&... cases) { this->list_clauses(cases...); }, cases_);
    return choose(caller, clauses_, IsFair);
  }

  Result<T> finish() {
    return with_winner<Result<T>>([](auto& chosen, auto& given) {
      if constexpr (std::is_void_v<T>) {
        return call_handler(chosen, given), Result<>::success();
      } else {
        return Result<T>::success(call_handler(chosen, given));
      }
    });
  }

  /// For handlers that suspend. The frame keeps their closures alive.
  static Relay<T> then_await(Select select) {
    Result<Task<T>> rest = co_await attempt(Begin{{}, select});
    if (!rest.ok()) co_return Result<T>::from_error(rest);
    co_return co_await attempt(std::move(rest.value()));
  }

 private:
  /// Selects, and gives the winner's handler as a task.
  struct Begin : Operation<Task<T>> {
    bool start(Frame& caller) { return select.start(caller); }

    Result<Task<T>> finish() {
      return select.template with_winner<Result<Task<T>>>(
          [](auto& chosen, auto& given) { return Result<Task<T>>::success(run(chosen, std::move(given))); });
    }

    Select& select;
  };

  template <class Chosen, class Given>
  static Task<T> run(Chosen& chosen, Given given) {
    if constexpr (!Awaitable<typename Chosen::Returned>) {
      co_return call_handler(chosen, given);
    } else if constexpr (std::same_as<Given, Result<>>) {
      co_return co_await call_handler(chosen, given);
    } else {  // In one expression, which a converted argument outlives.
      co_return co_await handler_of(chosen)(std::move(given.value()));
    }
  }

  void list_clauses(Cases&... cases) {
    if constexpr (kIsFixed) {
      clauses_ = {&cases...};
    } else {
      clauses_.reserve((cases_in(cases).size() + ...));
      const auto add = [this](auto some) {
        for (Clause& clause : some) clauses_.push_back(&clause);
      };
      (add(cases_in(cases)), ...);
    }
  }

  template <class R, std::size_t I = 0, class Use>
  R with_winner(Use use) {
    if constexpr (I == sizeof...(Cases)) {
      return R::from_exception(failure());
    } else {
      for (auto& candidate : cases_in(std::get<I>(cases_))) {
        if (&candidate != winner()) continue;
        auto given = candidate.take(*this);
        if (!given.ok()) return R::from_error(given);
        return use(candidate, given);
      }
      return with_winner<R, I + 1>(use);
    }
  }

  std::tuple<Cases...> cases_;
  std::conditional_t<kIsFixed, std::array<Clause*, sizeof...(Cases)>, std::vector<Clause*>> clauses_{};
};

WEFT_END_COROUTINE_TEMPLATES

template <class C>
using CaseReturned = typename decltype(cases_in(std::declval<HeldCases<C>&>()))::value_type::Returned;

template <class C>
using CaseValue = typename ValueOfReturned<CaseReturned<C>>::type;

template <bool IsFair, class... Cases>
auto make_select(Cases&... cases) {
  static_assert(sizeof...(Cases) != 0, "weft: select needs at least one clause");
  static_assert(
      requires { typename std::common_type_t<CaseValue<Cases>...>; },
      "weft: the handlers of a select must give a common type");
  using Common = std::common_type_t<CaseValue<Cases>...>;
  static_assert(((std::is_lvalue_reference_v<CaseReturned<Cases>> || !WouldDangle<CaseValue<Cases>, Common>) && ...),
                "weft: this select would give a view of a handler's temporary; have all its handlers give one type");
  using Made = Select<Common, IsFair, HeldCases<Cases>...>;
  if constexpr ((Awaitable<CaseReturned<Cases>> || ...)) {
    return Task<typename Made::Value>(Made::then_await(Made(hold_cases(cases)...)));
  } else {
    return Made(hold_cases(cases)...);
  }
}

}  // namespace detail

/// Awaited: waits until a clause is ready, lets that one alone take effect, and gives what its handler returns. Of
/// several that are ready, the first wins. The handler runs in the calling coroutine, and may return a Task, which is
/// then awaited. Throws Cancelled, unless an element has moved, and what the winner's own operation would throw.
/// Each argument is a clause, or a range of clauses, which it moves from.
template <detail::Selectable... Cases>
auto select(Cases... cases) {
  return detail::make_select<false>(cases...);
}

/// The same, but of several that are ready, a random one wins, so that none starves. on_timeout() still comes last.
template <detail::Selectable... Cases>
auto select_fair(Cases... cases) {
  return detail::make_select<true>(cases...);
}

/// Ready when receive() would not wait. `handler` takes a std::optional<T>, which is empty at the channel's end.
template <class T, class Handler>
auto on_receive(const ReceiveChannel<T>& channel, Handler handler) {
  return detail::make_case<detail::ReceiveClause<T>>(std::move(handler), detail::end_of(channel));
}

/// Ready when send() would not wait. It moves from the rvalue only if it wins.
template <class T, class Handler>
auto on_send(const SendChannel<T>& channel, std::type_identity_t<detail::Lent<T>>&& element, Handler handler) {
  return detail::make_case<detail::SendClause<T>>(std::move(handler), detail::end_of(channel), element);
}

/// The same for a copy, or for what converts to an element.
template <class T, detail::Convertible<T> U = T&&, class Handler>
auto on_send(const SendChannel<T>& channel, U&& element, Handler handler) {
  return detail::make_case<detail::SendClause<T>>(std::move(handler), detail::end_of(channel), std::in_place,
                                                  std::forward<U>(element));
}

/// Ready when the job has completed, however it ends. It starts a lazy job, unless an earlier clause is ready.
template <class Handler>
auto on_join(const Job& job, Handler handler) {
  return detail::make_case<detail::JoinClause>(std::move(handler), job);
}

/// The same, but `handler` takes the value; a failure is thrown instead. A loser is neither cancelled nor consumed.
template <class T, class Handler>
auto on_await(const Deferred<T>& deferred, Handler handler) {
  return detail::make_case<detail::AwaitClause<T>>(std::move(handler), deferred);
}

/// Ready once the channel has been closed or cancelled, as when a sender's receiver has gone. It takes no element.
template <class T, class Handler>
auto on_close(const SendChannel<T>& channel, Handler handler) {
  return on_join(detail::closing_of(detail::end_of(channel).checked()), std::move(handler));
}

/// Ready after `delay`. With zero it is ready at once, so as the last clause it keeps the select from waiting.
template <class Handler>
auto on_timeout(Duration delay, Handler handler) {
  return detail::make_case<detail::TimeoutClause>(std::move(handler), delay);
}

}  // namespace weft

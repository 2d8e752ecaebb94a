// Channels and select: every element is in one place, in its order, and nobody waits for one that is there.
#include <algorithm>
#include <array>
#include <optional>
#include <vector>
#include <weft/sync/select.hpp>

#include "expect.hpp"
#include "scope_model.hpp"

namespace model {
namespace {

using weft::Channel;
using weft::Job;
using weft::Start;
using weft::Task;

/// An element that shows a race between its writer and its mover or destructor. One that is moved from is zero.
struct Letter {
  explicit Letter(int given) { number.write(given); }
  Letter(Letter&& other) noexcept : Letter(other.number.read()) { other.number.write(0); }
  ~Letter() { number.write(-1); }

  Plain<int> number;
};

using Numbers = std::vector<int>;

int number_of(const Letter& letter) { return letter.number.read(); }
int number_of(int number) { return number; }

template <class T>
Task<> send_all(const Channel<T>& channel, int first, int last) {
  for (int i = first; i <= last; ++i) co_await channel.send(T(i));
}

template <class T>
Task<> receive_some(const Channel<T>& channel, Numbers& seen, std::size_t most) {
  while (seen.size() != most) {
    const std::optional<T> element = co_await channel.receive();
    if (!element) break;
    seen.push_back(number_of(*element));
  }
}

void drain(const Channel<Letter>& channel, Numbers& seen) {
  for (;;) {
    const std::optional<Letter> letter = channel.try_receive().value;
    if (!letter) break;
    seen.push_back(letter->number.read());
  }
}

/// Enough elements to go round the buffer's segments, from one sender to two receivers. Nothing closes the channel,
/// which would hide a lost wake-up. An int is received through the buffer's window, and a Letter is not.
template <class T>
class Stream : public ScopeModel {
  void thread(unsigned index) override {
    scope_.launch(index == 2 ? send_all(channel_, 1, 5) : receive_some(channel_, seen_.at(index), 2 + index));
  }

  void after() override {
    ScopeModel::after();
    require(std::ranges::is_sorted(seen_[0]) && std::ranges::is_sorted(seen_[1]), "elements changed places");
    Numbers all;
    std::ranges::merge(seen_[0], seen_[1], std::back_inserter(all));
    require(all == Numbers{1, 2, 3, 4, 5}, "an element was lost or repeated");
  }

  const Channel<T> channel_{std::array<weft::Capacity, 4>{0, 1, 2, weft::unlimited}.at(choose(4))};
  std::array<Numbers, 2> seen_;
};

/// Two receivers make room in a full buffer, while a second sender comes behind one that waits.
class Refill : public ScopeModel {
  void thread(unsigned index) override {
    scope_.launch(index == 2 ? send_all(channel_, 3, 3) : receive_some(channel_, seen_.at(index), 1));
  }

  void after() override {
    ScopeModel::after();
    require(seen_[0].at(0) + seen_[1].at(0) == 3, "a sender was overtaken");
  }

  const Channel<Letter> channel_{1};
  std::array<Numbers, 2> seen_;
  Job first_ = scope_.launch(send_all(channel_, 1, 2));
};

/// A sender comes to a full buffer whose front window is open, while one element is received.
class RefillInWindow : public ScopeModel {
 public:
  RefillInWindow() {
    channel_.try_send(1);
    channel_.try_send(2);
    require(channel_.try_receive().value == 1, "elements changed places");
    channel_.try_send(3);
  }

 private:
  void thread(unsigned index) override {
    if (index == 0) scope_.launch(send_all(channel_, 4, 4));
    if (index == 1) require(channel_.try_receive().value == 2, "elements changed places");
  }

  const Channel<int> channel_{2};
};

/// A send and a receive, of which one is cancelled, or else their channel is.
class Interrupted : public ScopeModel {
  Task<> send() { is_sent_ = (co_await weft::attempt(channel_.send(std::move(letter_)))).ok(); }
  Task<> receive() { static_cast<void>(co_await weft::attempt(receive_some(channel_, seen_, capacity_ + 1))); }

  void thread(unsigned index) override {
    if (index != 2) {
      jobs_.at(index).start();
    } else if (victim_ != 2) {
      jobs_.at(victim_).cancel();
    } else {
      channel_.cancel();
    }
  }

  void after() override {
    channel_.close();
    if (victim_ != 2) drain(channel_, seen_);
    ScopeModel::after();
    require(is_sent_ == (letter_.number.read() == 0), "a send that failed took its element");
    const auto delivered = std::ranges::count(seen_, 2);
    require(delivered == (is_sent_ ? 1 : 0) || (victim_ == 2 && delivered == 0), "an element was lost or repeated");
  }

  const unsigned capacity_ = choose(2);
  const unsigned victim_ = choose(3);
  const Channel<Letter> channel_{capacity_};
  const weft::SendStatus filled_ = channel_.try_send(Letter(1));
  Letter letter_{2};
  bool is_sent_ = false;
  Numbers seen_;
  std::array<Job, 2> jobs_{scope_.launch(Start::Lazy, send()), scope_.launch(Start::Lazy, receive())};
};

/// Two threads send to a buffer that drops its oldest, while a third receives.
class Dropping : public ScopeModel {
  void thread(unsigned index) override {
    const int first = 1 + (2 * static_cast<int>(index));
    scope_.launch(index == 2 ? receive_some(channel_, seen_, 1) : send_all(channel_, first, first + 1));
  }

  void after() override {
    ScopeModel::after();
    drain(channel_, seen_);
    require(seen_.size() == 1 || (seen_.size() == 2 && seen_[0] != seen_[1]), "the buffer kept too many");
    require(seen_.front() > 0 && seen_.back() > 0 && seen_.back() % 2 == 0, "the latest was dropped");
  }

  const Channel<Letter> channel_{1, weft::Overflow::DropOldest};
  Numbers seen_;
};

/// The owner of the only handle destroys it as soon as it has seen another thread's send, or the room that its receive
/// has made.
template <class T>
class Borrowed : public Model {
  void thread(unsigned index) override {
    if (index == 0) {
      require(transfer(*channel_, borrower_sends_), "it was not ready");
    } else if (index == 1 && transfer(*channel_, !borrower_sends_)) {
      channel_.reset();
    }
  }

  static bool transfer(const Channel<T>& channel, bool sends) {
    return sends ? channel.try_send(T(1)) == weft::SendStatus::Sent : channel.try_receive().value.has_value();
  }

  const bool borrower_sends_ = choose(2) != 0;
  std::optional<Channel<T>> channel_{std::in_place, 1};
  const bool is_filled_ = !borrower_sends_ && transfer(*channel_, true);
};

/// Two selects, each of which sends on one channel and receives on the other. A third thread may cancel one.
class Crossed : public ScopeModel {
  Task<> exchange(unsigned side) {
    const auto keep = [this, side](const std::optional<Letter>& letter) {
      if (letter) seen_.at(side).push_back(letter->number.read());
    };
    co_await weft::select(weft::on_receive(channels_.at(side), keep),
                          weft::on_send(channels_.at(1 - side), std::move(letters_.at(side)), [] {}));
  }

  void thread(unsigned index) override {
    if (index != 2) {
      jobs_.at(index).start();
    } else if (cancels_) {
      jobs_[0].cancel();
    }
  }

  void after() override {
    if (cancels_) jobs_[1].cancel();
    ScopeModel::after();
    for (unsigned side = 0; side < 2; ++side) {
      const bool has_sent = letters_.at(side).number.read() == 0;
      require(!has_sent || seen_.at(side).empty(), "two clauses took effect");
    }
    for (unsigned side = 0; side < 2; ++side) {
      drain(channels_.at(1 - side), seen_.at(1 - side));
      const bool has_sent = letters_.at(side).number.read() == 0;
      require(seen_.at(1 - side) == Numbers(has_sent ? 1 : 0, 7), "an element was lost or repeated");
    }
  }

  const bool cancels_ = choose(2) != 0;
  const std::array<Channel<Letter>, 2> channels_{Channel<Letter>{}, Channel<Letter>{choose(2)}};
  std::array<Letter, 2> letters_{Letter(7), Letter(7)};
  std::array<Numbers, 2> seen_;
  std::array<Job, 2> jobs_{scope_.launch(Start::Lazy, exchange(0)), scope_.launch(Start::Lazy, exchange(1))};
};

/// A select on two channels, while one thread sends on the first and then the second, and another on the second too.
class FirstWins : public ScopeModel {
  void thread(unsigned index) override {
    if (index == 0) {
      scope_.launch([this]() -> Task<> {
        const auto keep = [this](const std::optional<Letter>& letter) {
          if (letter) seen_.push_back(letter->number.read());
        };
        co_await weft::select(weft::on_receive(first_, keep), weft::on_receive(second_, keep));
      });
    } else {
      if (index == 1) first_.try_send(Letter(1));
      second_.try_send(Letter(1 + static_cast<int>(index)));
    }
  }

  void after() override {
    ScopeModel::after();
    require(seen_.at(0) != 2, "a later clause won, though an earlier one was ready");
    drain(first_, seen_);
    drain(second_, seen_);
    std::ranges::sort(seen_);
    require(seen_ == Numbers{1, 2, 3}, "an element was lost or repeated");
  }

  const Channel<Letter> first_{1};
  const Channel<Letter> second_{2};
  Numbers seen_;
};

/// A select on three channels. Whenever the last has an element, so has one of the others, though not always the same.
class NeverAllIdle : public ScopeModel {
  void thread(unsigned index) override {
    if (index == 0) {
      scope_.launch([this]() -> Task<> {
        const auto keep = [this](std::optional<int> number) { seen_ = number; };
        co_await weft::select(weft::on_receive(first_, keep), weft::on_receive(second_, keep),
                              weft::on_receive(last_, keep));
      });
    } else if (index == 1) {
      second_.try_send(2);
      last_.try_send(3);
      first_.try_send(1);
      static_cast<void>(second_.try_receive());
    }
  }

  void after() override {
    ScopeModel::after();
    require(seen_ != 3, "a later clause won, though an earlier one was ready");
  }

  const Channel<int> first_{1};
  const Channel<int> second_{1};
  const Channel<int> last_{1};
  std::optional<int> seen_;
};

/// A select that takes from its second channel does so before a send on its first, and so has made room by then.
class MakesRoomInTime : public ScopeModel {
  void thread(unsigned index) override {
    if (index == 0) {
      scope_.launch([this]() -> Task<> {
        const auto keep = [this](std::optional<int> number) { seen_ = number; };
        co_await weft::select(weft::on_receive(first_, keep), weft::on_receive(second_, keep));
      });
    } else if (index == 1) {
      first_.try_send(1);
      refilled_ = second_.try_send(3);
    }
  }

  void after() override {
    ScopeModel::after();
    require(seen_ == 1 || refilled_ == weft::SendStatus::Sent, "the buffer was still full");
  }

  const Channel<int> first_{1};
  const Channel<int> second_{1};
  weft::SendStatus refilled_ = second_.try_send(2);
  std::optional<int> seen_;
};

const Search kChannelSearch = Search::random(3'000);

template <class M>
void expect_channel_holds() {
  expect_holds<M>(Search::exhaustive(1));
  expect_holds<M>(kChannelSearch);
}

TEST(Channel, DeliversEachElementOnceAndInOrder) {
  expect_holds<Stream<Letter>>(kChannelSearch);
  expect_holds<Stream<int>>(kChannelSearch);
}

TEST(Channel, ServesWaitingSendersInOrder) {
  expect_channel_holds<Refill>();
  expect_channel_holds<RefillInWindow>();
}

TEST(Channel, LosesNoElementToCancellation) { expect_channel_holds<Interrupted>(); }

TEST(Channel, OutlivesABorrowersCall) {
  expect_holds<Borrowed<int>>(Search::exhaustive(2));
  expect_holds<Borrowed<Letter>>(Search::exhaustive(2));
  expect_caught<Borrowed<int>>(Search::exhaustive(2), "destructor_does_not_wait", "DATA RACE|FREED");
}

TEST(Channel, DropsOnlyTheOldest) { expect_holds<Dropping>(kChannelSearch); }

TEST(Channel, CatchesMissingSteps) {
  expect_caught<Stream<Letter>>(kChannelSearch, "push_is_relaxed", "DATA RACE");
  expect_caught<Stream<Letter>>(kChannelSearch, "receiver_waits_without_a_last_look", "never ended|changed places");
  expect_caught<Refill>(kChannelSearch, "sender_waits_without_a_last_look", "never ended");
  expect_caught<Refill>(kChannelSearch, "receiver_does_not_refill", "never ended");
  expect_caught<Refill>(kChannelSearch, "sender_overtakes", "overtaken");
  expect_caught<RefillInWindow>(kChannelSearch, "watch_leaves_window_open", "never ended");
  expect_caught<Stream<int>>(kChannelSearch, "waiter_leaves_window_open", "never ended|changed places");
  expect_caught<Interrupted>(kChannelSearch, "withdrawn_party_stays", "DATA RACE|CRASH|FREED|lost|took");
}

TEST(Select, LetsOneClauseTakeEffect) { expect_channel_holds<Crossed>(); }

TEST(Select, PrefersAnEarlierClause) {
  expect_channel_holds<FirstWins>();
  expect_holds<NeverAllIdle>(kChannelSearch);
  expect_channel_holds<MakesRoomInTime>();
}

TEST(Select, CatchesMissingSteps) {
  expect_caught<FirstWins>(kChannelSearch, "loser_takes_effect", "DATA RACE|CRASH|FREED|lost|later clause|never ended");
  expect_caught<FirstWins>(kChannelSearch, "passed_clauses_get_no_second_look", "later clause");
  expect_caught<NeverAllIdle>(kChannelSearch, "stamps_are_ignored", "later clause");
  expect_caught<MakesRoomInTime>(kChannelSearch, "full_buffer_is_not_confirmed", "still full");
}

}  // namespace
}  // namespace model

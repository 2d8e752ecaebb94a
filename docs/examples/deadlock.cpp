// A program that hangs, for docs/debugging.md. Send it SIGUSR1 to see why.
#include <chrono>
#include <csignal>
#include <iostream>
#include <weft/weft.hpp>

using namespace std::chrono_literals;
using weft::Name, weft::Scope, weft::Task;

struct Account {
  weft::Mutex mutex;
  int balance = 100;
};

Task<> transfer(Account& from, Account& to, int amount) {
  const auto from_guard = co_await from.mutex.lock();
  co_await weft::delay(10ms);  // Stands for a fraud check.
  const auto to_guard = co_await to.mutex.lock();
  from.balance -= amount;
  to.balance += amount;
}

Task<> pay_rent(Account& tenant, Account& landlord) { co_await transfer(tenant, landlord, 70); }
Task<> refund(Account& tenant, Account& landlord) { co_await transfer(landlord, tenant, 20); }

Task<> show_balance(Account& account) {
  const auto guard = co_await account.mutex.lock();
  std::cout << account.balance << '\n';
}

int main() {
  const weft::DumpOnSignal dump(SIGUSR1);
  std::cout << "the bank is open\n" << std::flush;

  Account tenant;
  Account landlord;
  const auto business = [&](Scope& scope) {
    scope.launch(Name("rent"), pay_rent(tenant, landlord));
    scope.launch(Name("refund"), refund(tenant, landlord));
    for (int i = 0; i < 50; ++i) scope.launch(Name("viewer"), show_balance(tenant));
  };
  weft::run_blocking(Name("bank"), business);
}

#include <weft/weft.hpp>

int main() {
  const int answer = weft::run_blocking(weft::Dispatchers::Default, [] { return 42; });
  return answer == 42 ? 0 : 1;
}

// As mistakes.cpp, for the parallel algorithms.
#include <list>
#include <vector>
#include <weft/parallel.hpp>

void use_parallel(std::vector<int>& numbers) {
#if defined(UNSPLITTABLE)
  weft::parallel_for(std::list<int>(numbers.begin(), numbers.end()), [](int) {}).wait();
#elif defined(COROUTINE_BODY)
  weft::parallel_for(numbers, [](int) -> weft::Task<> { co_return; }).wait();
#elif defined(PACKED_LOOP)
  std::vector<bool> bits(numbers.size());
  weft::parallel_for(bits, [](auto bit) { bit = true; }).wait();
#elif defined(PACKED_OUTPUT)
  std::vector<bool> odd(numbers.size());
  weft::parallel_transform(numbers, odd, [](int number) { return number % 2 != 0; }).wait();
#else
  weft::parallel_for(numbers, [](int& number) { ++number; }).wait();
#endif
}

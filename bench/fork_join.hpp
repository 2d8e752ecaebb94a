// The sizes and answers of the fork-join workloads, for weft and its peers.
#pragma once

#include <cstdint>

#include "harness.hpp"

namespace bench {

inline constexpr int kFibN = 30;
inline constexpr Count kFibAnswer = 832'040;

inline constexpr int kSkynetFanOut = 10;
inline constexpr Count kSkynetLeaves = 1'000'000;
inline constexpr Count kSkynetAnswer = kSkynetLeaves * (kSkynetLeaves - 1) / 2;

inline constexpr int kQueens = 11;
inline constexpr Count kQueensAnswer = 2'680;

/// The first rows of a board, one queen in each.
struct Board {
  bool allows(int column) const {
    for (int row = 0; row < rows; ++row) {
      const int across = columns[row] - column;
      if (across == 0 || across == rows - row || across == row - rows) return false;
    }
    return true;
  }

  Board with(int column) const {
    Board next = *this;
    next.columns[next.rows++] = static_cast<std::int8_t>(column);
    return next;
  }

  std::int8_t columns[kQueens] = {};
  std::int8_t rows = 0;
};

}  // namespace bench

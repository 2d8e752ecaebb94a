// Flags of the form --name=NUMBER, on top of getopt_long.
#pragma once

#include <getopt.h>

#include <charconv>
#include <iomanip>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct Flag {
  const char* name;
  int& value;
  int least;
  int most = 1'000'000'000;
};

/// Gives the other arguments, or nothing after it has said what is wrong.
inline std::optional<std::vector<std::string>> parse_flags(int argc, char** argv, const std::vector<Flag>& flags) {
  std::vector<option> table(flags.size() + 1);
  for (std::size_t i = 0; i < flags.size(); ++i) table[i] = {flags[i].name, required_argument, nullptr, 0};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread exists yet.
  for (int index = 0, status = 0; (status = getopt_long(argc, argv, "", table.data(), &index)) != -1;) {
    if (status != 0) return std::nullopt;
    const Flag& flag = flags[static_cast<std::size_t>(index)];
    const std::string_view text = optarg;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), flag.value);
    if (error == std::errc() && end == text.end() && flag.value >= flag.least && flag.value <= flag.most) continue;
    std::cerr << "--" << flag.name << " needs a whole number from " << flag.least << " to " << flag.most << ", not "
              << std::quoted(text) << '\n';
    return std::nullopt;
  }
  return std::vector<std::string>(argv + optind, argv + argc);
}

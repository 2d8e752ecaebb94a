// Stands for a third party's header.
#pragma once
#pragma GCC system_header

#include "common.hpp"

namespace library {

inline Task<int> copies_first(const std::string& text) { return by_value(text); }
inline Task<> keeps(const std::string& text) { co_return use(text); }
inline void is_not_reported(Scope& scope) { scope.launch(by_reference("converted")); }

}  // namespace library

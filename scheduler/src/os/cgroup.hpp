#pragma once

#include <cstddef>
#include <string>

namespace weft::detail::os {

/// The tightest CPU quota, rounded up to whole CPUs, on the cgroups (v1 or v2) that `membership_file` lists and on
/// their ancestors under `mount`. SIZE_MAX if there is none.
std::size_t cgroup_cpu_limit(const std::string& membership_file, const std::string& mount);

}  // namespace weft::detail::os

#pragma once

#include <cstdint>
#include <ctime>

namespace drvtrace {

constexpr uint64_t ns_per_ms = 1'000'000;
constexpr uint64_t ns_per_s = 1'000'000'000;
constexpr uint64_t ns_per_hour = 3600 * ns_per_s;

inline uint64_t
clock_ns(clockid_t clock)
{
   timespec time;
   clock_gettime(clock, &time);
   return time.tv_sec * ns_per_s + time.tv_nsec;
}

// Perfetto's default clock, so that our traces line up with the system's.
inline uint64_t
now_ns()
{
   return clock_ns(CLOCK_BOOTTIME);
}

} // namespace drvtrace

#pragma once

#include "drvtrace/gpu_clock.h"

namespace drvtrace::intel {

// The command streamer's timestamp counter, through i915 or xe.
class gpu_counter {
public:
   explicit gpu_counter(int drm_fd);

   bool sample(drvtrace_clock_sample &sample) const;

   uint64_t frequency = 0; // in hertz, or 0 if the kernel gives none
   uint32_t valid_bits = 36;

private:
   int fd;
   bool (*read)(int fd, drvtrace_clock_sample &sample) = nullptr;
};

} // namespace drvtrace::intel

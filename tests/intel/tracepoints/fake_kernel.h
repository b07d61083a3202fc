/* Stands in for the kernel beneath the real libdrm, by replacing ioctl. */
#ifndef FAKE_KERNEL_H
#define FAKE_KERNEL_H

#include <stdbool.h>
#include <stdint.h>

#define FAKE_DRM_FD 1000
#define FAKE_HERTZ 19200000

/* `driver` is i915, xe, or a name that answers nothing else. The counter wraps at `wrap_ns`.
 * Returns false if this build lacks the headers for it. */
bool fake_kernel_init(const char *driver, uint64_t wrap_ns);

/* The GPU's counter at a time on the clock of drvtrace_now_ns. */
uint64_t fake_kernel_ticks(uint64_t time_ns);

#endif

/* What every drvtrace header shares. */
#ifndef DRVTRACE_BASE_H
#define DRVTRACE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DRVTRACE_API __attribute__((visibility("default")))
#define DRVTRACE_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#ifdef __cplusplus
extern "C" {
#endif

/* The CPU clock of every trace: CLOCK_BOOTTIME, in nanoseconds. Thread-safe. */
DRVTRACE_API uint64_t drvtrace_now_ns(void);

#ifdef __cplusplus
}
#endif

#endif

#ifndef MODEL_H
#define MODEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads `program` as operations on three traces, and runs them on the runtime, which prints to
 * `path`, and on a plain list of events. Returns whether the two printed the same. */
bool model_agrees(const uint8_t *program, size_t size, const char *path);

#endif

#pragma once

#include <cstdint>

namespace drvtrace {

// Whether the process is set-uid or otherwise more privileged than whoever set its environment.
bool is_privileged();

// Changes in the child of a fork. The child has the parent's objects but not its threads, so an
// object made under another value must do nothing, and must not be destroyed.
uint32_t fork_generation();

// The calling thread's kernel id, without a system call after the first.
uint32_t thread_id();

// The executable's name, without its folder.
const char *process_name();

} // namespace drvtrace

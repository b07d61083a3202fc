#pragma once

#include <string>
#include <vector>

namespace drvtrace::tools {

// Runs a program with our input, output and environment, passes signals on to it, and returns its
// wait status. If it cannot start, says why and returns a shell's status for that.
int run_child(const std::vector<std::string> &command);

// Ends this process as the child ended: with its status, or by its signal.
[[noreturn]] void end_as(int wait_status);

} // namespace drvtrace::tools

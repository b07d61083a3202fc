// Each subcommand registers itself. Its callback ends in one of three ways: it returns (status 0),
// throws CLI::RuntimeError(status), or throws an exception whose text gives the cause and the
// remedy (status 2).
#pragma once

namespace CLI {
class App;
}

namespace drvtrace::tools {

void add_run_command(CLI::App &app);
void add_capture_command(CLI::App &app);
void add_report_command(CLI::App &app);
void add_diff_command(CLI::App &app);
void add_sqtt_command(CLI::App &app);

} // namespace drvtrace::tools

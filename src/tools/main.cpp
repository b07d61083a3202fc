#include "tools/commands.hpp"
#include "util/log.hpp"

#include <CLI/CLI.hpp>

int
main(int argc, char **argv)
try {
   using namespace drvtrace::tools;

   CLI::App app("Takes and reads GPU memory traces, thread traces and timelines.", "drvtrace");
   app.set_version_flag("--version", "drvtrace " DRVTRACE_VERSION);
   app.require_subcommand(0, 1);
   add_run_command(app);
   add_capture_command(app);
   add_report_command(app);
   add_diff_command(app);
#ifdef HAVE_AMD
   add_sqtt_command(app);
#endif

   try {
      app.parse(argc, argv);
   } catch (const CLI::RuntimeError &status) {
      return status.get_exit_code();
   } catch (const CLI::Success &request) {
      return app.exit(request);
   } catch (const CLI::ParseError &error) {
      const auto chosen = app.get_subcommands();
      const std::string command = chosen.empty() ? "" : chosen[0]->get_name() + ' ';
      throw std::runtime_error(std::string(error.what()) + "; see `drvtrace " + command +
                               "--help`");
   }
   if (app.get_subcommands().empty()) {
      std::cerr << app.help();
      return 2;
   }
   return 0;
} catch (const std::exception &error) {
   drvtrace::log_error("%s", error.what());
   return 2;
}

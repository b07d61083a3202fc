#include "tools/commands.hpp"
#include "util/log.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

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
      if (chosen.empty())
         throw std::runtime_error(
            fmt::format("there is no command '{}'; see `drvtrace --help`", argv[1]));
      throw std::runtime_error(
         fmt::format("{}; see `drvtrace {} --help`", error.what(), chosen[0]->get_name()));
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

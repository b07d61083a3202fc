// drvtrace run: starts a program under the layer.
#include "tools/child.hpp"
#include "tools/commands.hpp"
#include "tools/report/report.hpp"
#include "util/file.hpp"
#include "util/log.hpp"
#include "util/settings.hpp"

#include <CLI/CLI.hpp>
#include <filesystem>
#include <sys/mman.h>

namespace drvtrace::tools {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_list_bytes = 256 << 20;
constexpr size_t max_summaries = 4;

struct mirrored_option {
   const char *flag;
   const char *value_name; // none for a switch
   const char *variable;
   const char *help;
};

constexpr mirrored_option mirrored_options[] = {
   {"--trace", "MODES", "MESA_VK_TRACE",
    "Any of rmv, perfetto, tracy and rgp; default rmv,perfetto"},
   {"--out", "DIR", "DRVTRACE_DIR", "Where the files go; default /tmp"},
   {"--detail", "D", "DRVTRACE_DETAIL",
    "pass (default), or command to time each draw and dispatch"},
   {"--trigger", "FILE", "MESA_VK_TRACE_TRIGGER", "Capture when this file is created"},
   {"--frame", "N", "MESA_VK_TRACE_FRAME", "Capture at the Nth present; 0 is device creation"},
   {"--frames", "N", "DRVTRACE_FRAMES", "Frames in a triggered capture; default 1"},
   {"--per-submit", nullptr, "MESA_VK_TRACE_PER_SUBMIT", "Capture each submit by itself"},
   {"--history", "SIZE", "DRVTRACE_HISTORY", "Memory for each kind of history; default 64M"},
   {"--recorder", "SECONDS", "DRVTRACE_RECORDER",
    "Keep this much timeline, and save it on a trigger"},
   {"--hitch-ms", "MS", "DRVTRACE_HITCH_MS", "Save the recorder after a frame slower than this"},
   {"--config", "FILE", "DRVTRACE_CONFIG", "An UberTrace JSON configuration"},
   {"--wait", nullptr, "DRVTRACE_WAIT", "Hold the program at start-up for `drvtrace capture`"},
};

struct run_options {
   std::vector<std::string> command;
   bool quiet = false;
};

// The data folder that holds the layer's manifest: the installed one, or the build tree's.
fs::path
find_layer()
{
   const fs::path here = fs::read_symlink("/proc/self/exe").parent_path();
   for (const char *way : {"../layer", DATA_DIR_FROM_COMMAND}) {
      if (fs::exists(here / way / "vulkan/implicit_layer.d/" LAYER_MANIFEST))
         return fs::canonical(here / way);
   }
   throw std::runtime_error("the Vulkan layer is not installed beside this command; build with "
                            "-Dlayer=enabled and install again");
}

void
prepend_path(const char *variable, const std::string &folder, const std::string &by_default)
{
   const std::string list = env_text(variable).empty() ? by_default : getenv(variable);
   if (!(list + ':').starts_with(folder + ':'))
      setenv(variable, (folder + ':' + list).c_str(), true);
}

// As an implicit layer it stands above any that VK_INSTANCE_LAYERS or the program names.
void
enable_layer()
{
   const fs::path data = find_layer();
   prepend_path("XDG_DATA_DIRS", data, "/usr/local/share:/usr/share");
   if (getenv("VK_IMPLICIT_LAYER_PATH"))
      prepend_path("VK_IMPLICIT_LAYER_PATH", data / "vulkan/implicit_layer.d", "");
   setenv("DRVTRACE", "1", true);
   unsetenv("DRVTRACE_DISABLE");
   if (env_text("MESA_VK_TRACE").empty())
      setenv("MESA_VK_TRACE", "rmv,perfetto", true);

   // The program may change its folder before it creates a device.
   for (const char *variable : {"DRVTRACE_DIR", "MESA_VK_TRACE_TRIGGER", "DRVTRACE_CONFIG"}) {
      if (const std::string path = env_path(variable); !path.empty())
         setenv(variable, path.c_str(), true);
   }
}

// Where the traced processes list their files. It has no name, so nothing is left behind.
class file_list {
public:
   file_list()
   {
      const std::string path =
         "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(fd.get());
      setenv("DRVTRACE_LIST", path.c_str(), true);
   }

   std::vector<std::string> read() const
   {
      std::istringstream text(read_small_file(getenv("DRVTRACE_LIST"), max_list_bytes));
      std::vector<std::string> paths;
      for (std::string path; std::getline(text, path, '\0');)
         paths.push_back(path);
      return paths;
   }

private:
   unique_fd fd{memfd_create("drvtrace-list", MFD_CLOEXEC)};
};

void
print_summaries(const std::vector<std::string> &paths, int status)
{
   // A program that failed has its own explanation, and Tracy's mode makes no file.
   if (paths.empty() && status == 0 && lower_case(env_text("MESA_VK_TRACE")) != "tracy")
      log_line("No file was written. That takes some Vulkan work and, if one is set, a trigger.");
   for (size_t i = 0; i < std::min(paths.size(), max_summaries); i++) {
      // The whole path, since a program that was killed never announced its files.
      log_line(paths[i]);
      for (const std::string &line : summarise(paths[i]))
         log_line("  " + line);
   }
   if (paths.size() > max_summaries) {
      log_line("and " + std::to_string(paths.size() - max_summaries) +
               " more; `drvtrace report FILE` shows any of them");
   }
}

void
run(const run_options &options)
{
   enable_layer();
   const file_list list;
   const int status = run_child(options.command);
   if (!options.quiet)
      guarded([&] { print_summaries(list.read(), status); });
   end_as(status);
}

} // namespace

void
add_run_command(CLI::App &app)
{
   CLI::App *command = app.add_subcommand("run", "Run a program under the Vulkan layer");
   command->footer("With no trigger of any kind, the files cover the whole run.\n\n"
                   "Example:\n  drvtrace run --out traces -- vkcube --c 100");
   for (const mirrored_option &option : mirrored_options) {
      const std::string help = std::string(option.help) + " [" + option.variable + ']';
      const auto set = [&option](const std::string &value) {
         setenv(option.variable, value.c_str(), true);
      };
      if (option.value_name)
         command->add_option_function<std::string>(option.flag, set, help)
            ->take_last()
            ->type_name(option.value_name);
      else
         command->add_flag_callback(
            option.flag, [set] { set("1"); }, help);
   }

   const auto options = std::make_shared<run_options>();
   command->add_flag("--quiet", options->quiet, "Print no summary at the end");
   command->add_option("CMD", options->command, "The program and its arguments, after --")
      ->type_name("");
   command->positionals_at_end();
   command->callback([options] {
      if (options->command.empty())
         throw std::runtime_error("no program to run; try `drvtrace run -- vkcube`");
      run(*options);
   });
}

} // namespace drvtrace::tools

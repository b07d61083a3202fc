// drvtrace capture: the client of remote_protocol.hpp.
#include "common/capture/options.hpp"
#include "common/capture/remote_protocol.hpp"
#include "tools/commands.hpp"
#include "util/file.hpp"
#include "util/log.hpp"

#include <CLI/CLI.hpp>
#include <poll.h>

namespace drvtrace::tools {
namespace {

struct capture_options {
   pid_t pid = 0;
   uint32_t frames = 0;
   std::string config_path;
   bool cancel = false;
   bool list = false;
};

// A connection to each copy of the library, in each of this user's traced processes.
using connections = std::map<pid_t, std::vector<unique_fd>>;

std::string
first_line_of(pid_t pid, const char *file)
{
   std::string line;
   std::getline(std::ifstream("/proc/" + std::to_string(pid) + '/' + file), line);
   return line;
}

// With `only`, no other process is contacted.
connections
connect_to_traced(pid_t only)
{
   const std::string prefix =
      std::string(remote::name_prefix) + (only ? std::to_string(only) + '.' : "");
   std::set<std::string> names;
   std::ifstream sockets("/proc/net/unix");
   for (std::string line; std::getline(sockets, line);) {
      if (const size_t at = line.find(" @" + prefix); at != std::string::npos)
         names.insert(line.substr(at + 2));
   }

   connections found;
   for (const std::string &name : names) {
      const remote::address address(name);
      unique_fd peer(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
      if (connect(peer.get(), address.get(), address.size) != 0)
         continue;
      // A forked child may hold the socket of a parent that has gone.
      const pid_t pid = remote::peer_of_same_user(peer.get());
      if (pid && (!only || pid == only) && !first_line_of(pid, "comm").empty())
         found[pid].push_back(std::move(peer));
   }
   return found;
}

void
list(const connections &processes)
{
   for (const auto &[pid, sockets] : processes)
      std::cout << pid << ' ' << printable(first_line_of(pid, "comm")) << std::endl;
}

std::string
request_for(const capture_options &options)
{
   if (options.cancel)
      return "cancel";
   if (!options.config_path.empty())
      return "config " + read_small_file(options.config_path, max_config_bytes) + '\n';
   return options.frames ? "capture " + std::to_string(options.frames) : "capture";
}

struct answers {
   size_t saved = 0;
   std::vector<std::string> errors;

   void read_from(int peer)
   {
      for (;;) {
         pollfd descriptor = {peer, POLLIN};
         poll(&descriptor, 1, -1);
         const remote::message message = remote::receive_message(peer);
         if (message.word == "saved") {
            std::cout << (isatty(STDOUT_FILENO) ? printable(message.argument) : message.argument)
                      << std::endl;
            saved++;
         } else if (message.word == "error") {
            errors.push_back(message.argument);
         } else {
            if (message.word != "done")
               errors.emplace_back("the process ended first; its own messages name any files");
            return;
         }
      }
   }
};

void
capture(const capture_options &options)
{
   const std::string request = request_for(options);
   connections processes = connect_to_traced(options.pid);
   if (options.list)
      return list(processes);
   // A script may have started the program a moment ago.
   for (int attempt = 0; processes.empty() && attempt < 40; attempt++) {
      usleep(50'000);
      processes = connect_to_traced(options.pid);
   }
   if (processes.empty()) {
      const std::string who =
         options.pid ? "process " + std::to_string(options.pid) + " is not a" : "there is no";
      throw std::runtime_error(who + " traced process of yours; start one with `drvtrace run`, or "
                                     "with MESA_VK_TRACE set, and let it create its device");
   }
   if (processes.size() > 1) {
      list(processes);
      throw std::runtime_error("several processes are traced; name one: `drvtrace capture PID`");
   }

   answers result;
   const std::vector<unique_fd> &peers = processes.begin()->second;
   for (const unique_fd &peer : peers)
      remote::send_message(peer.get(), request);
   for (const unique_fd &peer : peers)
      result.read_from(peer.get());

   if (!result.saved && result.errors.empty() && !options.cancel)
      result.errors.emplace_back(
         "nothing was saved, as it was cancelled or the device did nothing");
   for (const std::string &error : result.errors)
      log_error_once("%s", error.c_str());
   if (!result.saved && !result.errors.empty())
      throw CLI::RuntimeError(2);
}

} // namespace

void
add_capture_command(CLI::App &app)
{
   const auto options = std::make_shared<capture_options>();
   CLI::App *command = app.add_subcommand("capture", "Capture a running traced process now");
   command->footer("Prints the path of each file. Ctrl-C cancels the capture.");
   command->add_option("PID", options->pid, "The process; by default the only traced one")
      ->check(CLI::Range(1, INT_MAX).description(""));
   CLI::Option *actions[] = {
      command->add_option("--frames", options->frames, "How many frames; default DRVTRACE_FRAMES")
         ->type_name("N")
         ->check(CLI::Range(1u, max_capture_frames).description("")),
      command->add_option("--config", options->config_path, "An UberTrace JSON configuration")
         ->type_name("FILE"),
      command->add_flag("--cancel", options->cancel, "Cancel the capture that is under way"),
      command->add_flag("--list", options->list, "List the traced processes"),
   };
   for (size_t i = 0; i < std::size(actions); i++) {
      for (size_t j = 0; j < i; j++)
         actions[i]->excludes(actions[j]);
   }
   command->callback([options] { capture(*options); });
}

} // namespace drvtrace::tools

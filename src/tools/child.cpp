#include "tools/child.hpp"

#include "util/log.hpp"

#include <csignal>
#include <cstring>
#include <sys/resource.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace drvtrace::tools {
namespace {

[[noreturn]] void
become(const std::vector<std::string> &command)
{
   std::vector<char *> argv;
   argv.reserve(command.size() + 1);
   for (const std::string &word : command)
      argv.push_back(const_cast<char *>(word.c_str()));
   argv.push_back(nullptr);
   execvp(argv[0], argv.data());
   const int error = errno;
   log_error("cannot run '%s': %s; check its path and permissions", argv[0], strerror(error));
   _exit(error == ENOENT ? 127 : 126);
}

} // namespace

int
run_child(const std::vector<std::string> &command)
{
   sigset_t handled, previous;
   sigemptyset(&handled);
   for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
      sigaddset(&handled, number);
   sigprocmask(SIG_BLOCK, &handled, &previous);
   // An inherited SIG_IGN would throw the child's status away.
   const auto child_action = signal(SIGCHLD, SIG_DFL);

   const pid_t child = fork();
   if (child < 0)
      throw std::system_error(errno, std::generic_category(), "cannot start a process");
   if (child == 0) {
      signal(SIGCHLD, child_action);
      sigprocmask(SIG_SETMASK, &previous, nullptr);
      become(command);
   }

   int status = 0;
   while (waitpid(child, &status, WNOHANG) == 0) {
      siginfo_t info;
      // What the terminal sends has reached the child already.
      if (sigwaitinfo(&handled, &info) > 0 && info.si_signo != SIGCHLD && info.si_code != SI_KERNEL)
         kill(child, info.si_signo);
   }
   sigprocmask(SIG_SETMASK, &previous, nullptr);
   return status;
}

void
end_as(int wait_status)
{
   if (!WIFSIGNALED(wait_status))
      exit(WEXITSTATUS(wait_status));

   // The core worth having is the child's.
   const rlimit no_core = {};
   setrlimit(RLIMIT_CORE, &no_core);
   signal(WTERMSIG(wait_status), SIG_DFL);
   raise(WTERMSIG(wait_status));
   exit(128 + WTERMSIG(wait_status));
}

} // namespace drvtrace::tools

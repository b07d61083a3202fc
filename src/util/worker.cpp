#include "util/worker.hpp"

#include "util/log.hpp"

#include <csignal>
#include <system_error>

namespace drvtrace {

std::thread
start_thread(const char *name, std::function<void()> body)
{
   // The thread inherits the mask. Faults stay open, for the application's crash handler.
   struct block_signals {
      sigset_t previous;
      block_signals()
      {
         sigset_t blocked;
         sigfillset(&blocked);
         for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS})
            sigdelset(&blocked, fault);
         pthread_sigmask(SIG_SETMASK, &blocked, &previous);
      }
      ~block_signals() { pthread_sigmask(SIG_SETMASK, &previous, nullptr); }
   } const while_starting;

   try {
      return std::thread([name, body = std::move(body)] {
         pthread_setname_np(pthread_self(), name);
         // The same share of the CPU, but waking never preempts the application's thread.
         const sched_param no_priority = {};
         pthread_setschedparam(pthread_self(), SCHED_BATCH, &no_priority);
         guarded(body);
      });
   } catch (const std::system_error &error) {
      throw std::system_error(error.code(), "cannot start a thread; raise ulimit -u or -v");
   }
}

worker::worker(const char *name, std::function<delay()> work)
{
   thread = start_thread(name, [this, work = std::move(work)] {
      std::unique_lock lock(mutex);
      while (!stopping) {
         woken = false;
         lock.unlock();
         // A run that threw returns zero, and must not spin.
         const delay sleep = std::max(guarded(work), delay(1));
         lock.lock();
         changed.wait_for(lock, sleep, [this] { return woken || stopping; });
      }
   });
}

worker::~worker()
{
   {
      const std::lock_guard lock(mutex);
      stopping = true;
   }
   changed.notify_one();
   thread.join();
}

void
worker::wake()
{
   {
      const std::lock_guard lock(mutex);
      woken = true;
   }
   changed.notify_one();
}

} // namespace drvtrace

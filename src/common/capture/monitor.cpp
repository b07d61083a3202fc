#include "common/capture/monitor.hpp"

#include "common/capture/remote.hpp"
#include "common/capture/trigger_file.hpp"
#include "util/log.hpp"
#include "util/process.hpp"

#include <map>
#include <sys/eventfd.h>

namespace drvtrace {
namespace {

using namespace std::chrono_literals;

class monitor {
public:
   ~monitor()
   {
      stopping = true;
      eventfd_write(wakeup.get(), 1);
      if (thread.joinable())
         thread.join();
   }

   void add(drvtrace_session &session)
   {
      const std::lock_guard lock(mutex);
      const options &options = session.options;
      if (!thread.joinable())
         thread = start_thread("drvtrace-watch", [this] { run(); });
      if (options.modes && !server && !is_privileged())
         server.emplace();

      sessions.reserve(sessions.size() + 1);
      bool trigger_waiting = false;
      if (!options.trigger_path.empty()) {
         const auto [entry, added] = triggers.try_emplace(
            options.trigger_path, options.trigger_path, options.trigger_is_shared);
         trigger_waiting = added && entry->second.take();
      }
      sessions.push_back(&session);
      eventfd_write(wakeup.get(), 1);
      session.start(trigger_waiting);
   }

   // Returns whether any sessions are left.
   bool remove(drvtrace_session *session)
   {
      const std::lock_guard lock(mutex);
      // A trigger made just before the end still counts.
      guarded([&] { check_triggers(); });
      std::erase(sessions, session);
      return !sessions.empty();
   }

   void answer_clients()
   {
      const std::lock_guard lock(mutex);
      if (server)
         guarded([&] { server->serve(sessions); });
   }

   drvtrace_session *any_session()
   {
      const std::lock_guard lock(mutex);
      return sessions.empty() ? nullptr : sessions.back();
   }

   bool awaits_client()
   {
      const std::lock_guard lock(mutex);
      return server && server->listening() && !server->has_captured();
   }

private:
   void check_triggers()
   {
      for (auto &[path, file] : triggers) {
         if (!file.take())
            continue;
         for (drvtrace_session *session : sessions) {
            if (session->options.trigger_path == path)
               session->trigger(DRVTRACE_REASON_TRIGGER);
         }
      }
   }

   void watch_once()
   {
      std::vector<pollfd> descriptors = {{wakeup.get(), POLLIN}};
      int timeout_ms = 100;
      {
         const std::lock_guard lock(mutex);
         // With no session left, a trigger is for the next one.
         if (!sessions.empty())
            check_triggers();
         for (const auto &[path, file] : triggers)
            descriptors.push_back({file.descriptor(), POLLIN});
         if (server) {
            server->serve(sessions);
            server->add_descriptors(descriptors);
            timeout_ms = server->has_clients() ? 10 : timeout_ms;
         }
      }
      poll(descriptors.data(), descriptors.size(), timeout_ms);
      eventfd_t ignored;
      eventfd_read(wakeup.get(), &ignored);
   }

   void run()
   {
      while (!stopping) {
         guarded([&] { watch_once(); });
         // A descriptor that stays readable must not cost a core.
         if (!stopping)
            std::this_thread::sleep_for(200us);
      }
   }

   std::mutex mutex; // taken before a session's
   std::vector<drvtrace_session *> sessions;
   std::map<std::string, trigger_file> triggers;
   std::optional<remote_server> server;
   unique_fd wakeup{eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
   std::atomic<bool> stopping = false;
   std::thread thread;
};

// Plain data: it needs no constructor, outlives exit handlers, and a forked child can start afresh.
struct process_state {
   std::mutex mutex;
   monitor *watcher = nullptr;
   bool released = false;
};
constinit process_state state;

process_state &
this_process()
{
   [[maybe_unused]] static const int forget_in_child =
      pthread_atfork(nullptr, nullptr, [] { new (&state) process_state; });
   return state;
}

void
stop_locked(process_state &process, drvtrace_session &session)
{
   const bool others = !process.watcher || process.watcher->remove(&session);
   session.shut_down();
   if (process.watcher)
      process.watcher->answer_clients();
   if (!others)
      delete std::exchange(process.watcher, nullptr);
}

void
stop_all_sessions()
{
   process_state &process = this_process();
   const std::lock_guard lock(process.mutex);
   while (drvtrace_session *session = process.watcher ? process.watcher->any_session() : nullptr)
      guarded([&] { stop_locked(process, *session); });
}

bool
must_wait(process_state &process)
{
   const std::lock_guard lock(process.mutex);
   process.released |= !process.watcher || !process.watcher->awaits_client();
   return !process.released;
}

} // namespace

void
start_session(drvtrace_session &session)
{
   // Registered after the driver's own handlers, so that it runs while the driver still works.
   // Unlike atexit, a destructor is tied to this library's unloading under sanitizers too.
   static const struct exit_handler {
      ~exit_handler() { stop_all_sessions(); }
   } handler;

   process_state &process = this_process();
   {
      const std::lock_guard lock(process.mutex);
      if (!process.watcher)
         process.watcher = new monitor;
      process.watcher->add(session);
   }
   if (session.options.wait && must_wait(process)) {
      log_error("waiting for `drvtrace capture %d`", getpid());
      while (must_wait(process))
         std::this_thread::sleep_for(10ms);
   }
   session.release();
}

void
stop_session(drvtrace_session &session)
{
   process_state &process = this_process();
   const std::lock_guard lock(process.mutex);
   stop_locked(process, session);
}

} // namespace drvtrace

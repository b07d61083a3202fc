#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace drvtrace {

// Starts a thread that receives none of the application's signals. `name` must be a literal of at
// most 15 bytes.
std::thread start_thread(const char *name, std::function<void()> body);

// A thread that runs `work` again and again. Each run returns how long to sleep, unless woken.
class worker {
public:
   using delay = std::chrono::milliseconds;

   worker(const char *name, std::function<delay()> work);
   // Lets the current run finish, and starts no other.
   ~worker();

   // Makes sure that a run starts after this call. Thread-safe.
   void wake();

private:
   std::mutex mutex;
   std::condition_variable changed;
   bool woken = false;
   bool stopping = false;
   std::thread thread;
};

} // namespace drvtrace

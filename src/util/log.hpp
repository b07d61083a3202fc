#pragma once

#include <cerrno>
#include <csignal>
#include <exception>
#include <string>
#include <string_view>
#include <type_traits>

namespace drvtrace {

// Replaces control characters and invalid UTF-8 with escapes such as \x1b, so that a user's text
// cannot steer a terminal.
std::string printable(std::string_view text);

// While one exists, a failed write on this thread raises neither SIGPIPE nor SIGXFSZ, which would
// end the application. errno is restored too.
class quiet_writes {
public:
   quiet_writes();
   ~quiet_writes();

private:
   sigset_t raised_by_writes;
   sigset_t previous_mask;
   const int previous_errno = errno;
};

// Writes to a descriptor that the application may have closed or broken.
void write_quietly(int fd, std::string_view text) noexcept;

// Writes one line to standard error, made printable.
void log_line(std::string_view text) noexcept;

// Writes "drvtrace: " and one line. Say the cause, then the remedy.
[[gnu::format(printf, 1, 2)]] void log_error(const char *format, ...) noexcept;

// The same, unless this process has already printed the same text.
[[gnu::format(printf, 1, 2)]] void log_error_once(const char *format, ...) noexcept;

void log_exception(const std::exception &error) noexcept;

// The boundary that no exception crosses: logs the cause and returns a zero result.
template <typename Function>
auto
guarded(Function &&function) noexcept -> std::invoke_result_t<Function>
{
   try {
      return function();
   } catch (const std::exception &error) {
      log_exception(error);
      return std::invoke_result_t<Function>();
   }
}

} // namespace drvtrace

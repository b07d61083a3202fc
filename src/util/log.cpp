#include "util/log.hpp"

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <new>
#include <unistd.h>

namespace drvtrace {
namespace {

// The length of the printable UTF-8 character at the start of `text`, or 0.
size_t
printable_length(std::string_view text)
{
   const auto lead = static_cast<unsigned char>(text[0]);
   if (lead < 0x80)
      return lead >= 0x20 && lead != 0x7f;

   const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
   if (lead < 0xc2 || lead > 0xf4 || text.size() < length)
      return 0;
   char32_t code = lead & (0x7f >> length);
   for (const char next : text.substr(1, length - 1)) {
      if ((next & 0xc0) != 0x80)
         return 0;
      code = code << 6 | (next & 0x3f);
   }
   // The first bound also leaves out the C1 controls.
   constexpr char32_t least[] = {0xa0, 0x800, 0x10000};
   const bool surrogate = code >= 0xd800 && code < 0xe000;
   return code >= least[length - 2] && code <= 0x10ffff && !surrogate ? length : 0;
}

bool
first_time(std::string_view text)
{
   static std::atomic<size_t> seen[64];
   const size_t hash = std::hash<std::string_view>()(text) | 1;
   for (auto &slot : seen) {
      size_t found = 0;
      if (slot.compare_exchange_strong(found, hash))
         return true;
      if (found == hash)
         return false;
   }
   return true;
}

[[gnu::format(printf, 2, 0)]] void
log_formatted(bool once, const char *format, va_list args)
{
   char text[2048] = "drvtrace: ";
   const size_t prefix = std::string_view(text).size();
   vsnprintf(text + prefix, sizeof(text) - prefix, format, args);
   if (!once || first_time(text))
      log_line(text);
}

} // namespace

std::string
printable(std::string_view text)
{
   std::string result;
   while (!text.empty()) {
      const size_t length = printable_length(text);
      if (length) {
         result += text.substr(0, length);
      } else {
         char escape[5];
         snprintf(escape, sizeof(escape), "\\x%02x", static_cast<unsigned char>(text[0]));
         result += escape;
      }
      text.remove_prefix(length ? length : 1);
   }
   return result;
}

quiet_writes::quiet_writes()
{
   sigemptyset(&raised_by_writes);
   sigaddset(&raised_by_writes, SIGPIPE);
   sigaddset(&raised_by_writes, SIGXFSZ);
   pthread_sigmask(SIG_BLOCK, &raised_by_writes, &previous_mask);
   errno = 0;
}

quiet_writes::~quiet_writes()
{
   const timespec no_wait = {};
   if (errno == EPIPE || errno == EFBIG)
      sigtimedwait(&raised_by_writes, nullptr, &no_wait);
   pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
   errno = previous_errno;
}

void
write_quietly(int fd, std::string_view text) noexcept
{
   const quiet_writes quiet;
   while (!text.empty()) {
      const ssize_t written = TEMP_FAILURE_RETRY(write(fd, text.data(), text.size()));
      if (written < 0)
         break;
      text.remove_prefix(written);
   }
}

void
log_line(std::string_view text) noexcept
{
   try {
      write_quietly(STDERR_FILENO, printable(text) + '\n');
   } catch (const std::bad_alloc &) {
      write_quietly(STDERR_FILENO, "drvtrace: out of memory; the trace may be incomplete\n");
   }
}

void
log_error(const char *format, ...) noexcept
{
   va_list args;
   va_start(args, format);
   log_formatted(false, format, args);
   va_end(args);
}

void
log_error_once(const char *format, ...) noexcept
{
   va_list args;
   va_start(args, format);
   log_formatted(true, format, args);
   va_end(args);
}

void
log_exception(const std::exception &error) noexcept
{
   if (dynamic_cast<const std::bad_alloc *>(&error))
      log_error_once("out of memory, so the trace may be incomplete; lower DRVTRACE_HISTORY");
   else
      log_error_once("%s", error.what());
}

} // namespace drvtrace

#include "common/capture/capture.hpp"

#include "util/clock.hpp"
#include "util/log.hpp"
#include "util/process.hpp"

#include <algorithm>
#include <fcntl.h>
#include <sys/stat.h>

namespace drvtrace {
namespace {

constexpr struct {
   uint32_t mode;
   std::string_view extension;
   std::string_view label;
} formats[] = {
   {DRVTRACE_MODE_RMV, ".rmv", "RMV"},
   {DRVTRACE_MODE_RGP, ".rgp", "RGP"},
   {DRVTRACE_MODE_PERFETTO, ".pftrace", "Perfetto"},
};

// PAL's TraceError chunk, version 1.
struct trace_error_header {
   char chunk_id[16] = {};
   uint32_t chunk_index = 0;
   int32_t result = -1;       // ErrorUnknown
   uint32_t payload_type = 1; // a string
};

// Numbers the captures that this process takes within one second, from 1.
uint32_t
next_number(time_t second)
{
   static std::atomic<uint64_t> latest; // the second, then its count
   uint64_t seen = latest, next;
   do {
      next = std::max(seen, uint64_t(second) << 24) + 1;
   } while (!latest.compare_exchange_weak(seen, next));
   return next & 0xffffff;
}

// A stem that is free for every file of the capture.
std::string
choose_stem(const options &options, time_t time)
{
   tm local = {};
   localtime_r(&time, &local);
   char date[32];
   strftime(date, sizeof(date), "_%Y.%m.%d_%H.%M.%S", &local);
   const std::string base = printable(process_name()).substr(0, 200) + date;

   for (;;) {
      const uint32_t number = next_number(time);
      std::string stem = number == 1 ? base : base + '_' + std::to_string(number);
      const auto taken = [&](const auto &format) {
         const std::string path = options.directory + '/' + stem + std::string(format.extension);
         struct stat info;
         return options.modes & format.mode && lstat(path.c_str(), &info) == 0;
      };
      if (std::ranges::none_of(formats, taken))
         return stem;
   }
}

std::string
label_of(std::string_view extension)
{
   for (const auto &format : formats) {
      if (format.extension == extension)
         return std::string(format.label);
   }
   return std::string(extension.substr(1));
}

} // namespace

outcome::summary
outcome::read() const
{
   const std::lock_guard lock(mutex);
   return current;
}

void
outcome::add_path(std::string path)
{
   const std::lock_guard lock(mutex);
   current.paths.push_back(std::move(path));
}

void
outcome::add_error(std::string error)
{
   const std::lock_guard lock(mutex);
   if (!std::ranges::count(current.errors, error))
      current.errors.push_back(std::move(error));
}

void
outcome::complete()
{
   const std::lock_guard lock(mutex);
   current.done = true;
}

} // namespace drvtrace

using namespace drvtrace;

drvtrace_capture::drvtrace_capture(const drvtrace::options &options, drvtrace_reason reason)
   : options(options), reason(reason), trigger_ns(now_ns()), trigger_time(time(nullptr))
{
}

void
drvtrace_capture::publish(output_file &file, std::string_view extension)
{
   if (stem.empty())
      stem = choose_stem(options, trigger_time);
   file.publish(stem, extension);

   if (!options.list_path.empty()) {
      const unique_fd list(
         open(options.list_path.c_str(), O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC));
      write_quietly(list.get(), file.path() + '\0');
   }
}

void
drvtrace_capture::announce(output_file &file, std::string_view extension, std::string_view remark)
{
   if (file.path().empty())
      publish(file, extension);
   const std::string suffix = remark.empty() ? "" : " (" + std::string(remark) + ')';
   log_line(label_of(extension) + " capture saved to '" + file.path() + '\'' + suffix);
   outcome->add_path(file.path());
}

void
drvtrace_capture::report_error(const std::string &text, std::string_view chunk_id)
{
   log_error_once("%s", text.c_str());
   outcome->add_error(text);
   errors.push_back({std::string(chunk_id), text});
}

void
drvtrace_capture::write_chunk(std::string_view id, uint32_t version, std::string_view header,
                              std::string_view data)
{
   if (cancelled)
      return;
   if (!chunks)
      chunks.emplace(create_file());
   chunks->add(id, version, header, data);
}

void
drvtrace_capture::finish_chunks()
{
   if (!chunks || cancelled)
      return;
   if (!config.empty())
      write_chunk("TraceConfig", 1, {}, config);
   for (const chunk_error &error : errors) {
      trace_error_header header;
      error.chunk_id.copy(header.chunk_id, sizeof(header.chunk_id));
      write_chunk("TraceError", 1, bytes_of(header), {error.text.c_str(), error.text.size() + 1});
   }
   announce(chunks->finish(), ".rgp", errors.empty() ? "" : "with errors");
}

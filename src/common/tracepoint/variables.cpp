#include "common/tracepoint/variables.hpp"

#include "util/log.hpp"
#include "util/perf/u_trace_priv.h"
#include "util/process.hpp"
#include "util/settings.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <span>
#include <unistd.h>
#include <utility>

namespace drvtrace::tracepoint {
namespace {

struct trace_word {
   std::string_view word;
   uint32_t bits;
};

constexpr trace_word trace_words[] = {
   {"print", U_TRACE_TYPE_PRINT},
   {"print_json", U_TRACE_TYPE_PRINT_JSON},
   {"print_csv", U_TRACE_TYPE_PRINT_CSV},
   {"print_csv_columns", U_TRACE_TYPE_PRINT_CSV | U_TRACE_TYPE_CSV_COLUMNS},
   {"perfetto", U_TRACE_TYPE_PERFETTO_ENV},
   {"markers", U_TRACE_TYPE_MARKERS},
   {"indirects", U_TRACE_TYPE_INDIRECTS},
   {"ranges", U_TRACE_TYPE_RANGES},
   {"all", 0xff & ~U_TRACE_TYPE_PERFETTO_ACTIVE},
};

std::string
known_words()
{
   std::string list;
   for (const trace_word &known : trace_words)
      list.append(list.empty() ? "" : ", ").append(known.word);
   return list;
}

} // namespace

uint32_t
read_enabled_traces()
{
   // As in Mesa, whatever cannot be part of a word separates words.
   std::string text = lower_case(env_text("MESA_GPU_TRACES"));
   std::ranges::replace_if(
      text, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '_'; }, ',');

   uint32_t bits = 0;
   for (const std::string &word : split_words(text)) {
      const auto *known = std::ranges::find(trace_words, word, &trace_word::word);
      if (known != std::end(trace_words))
         bits |= known->bits;
      else if (word == "help")
         log_error_once("MESA_GPU_TRACES takes %s", known_words().c_str());
      else if (word != "0" && word != "none")
         log_error_once("ignoring '%s' in MESA_GPU_TRACES: use one of %s", word.c_str(),
                        known_words().c_str());
   }
   return bits;
}

std::string
read_trace_path(uint32_t context_id)
{
   const std::string pattern = is_privileged() ? "" : env_text("MESA_GPU_TRACEFILE");
   std::string path;
   for (size_t at = 0; at < pattern.size(); at++) {
      const char code = pattern[at] == '%' ? pattern[at + 1] : 0;
      if (code == 'p' || code == 'i') {
         path += std::to_string(code == 'p' ? getpid() : context_id);
         at++;
      } else {
         path += pattern[at];
      }
   }
   if (path.ends_with(".gz"))
      log_error_once("MESA_GPU_TRACEFILE is written uncompressed; take the .gz off its name");
   return path;
}

} // namespace drvtrace::tracepoint

using namespace drvtrace;

uint64_t
u_trace_parse_toggles(const char *variable, const char *const *names, uint32_t count,
                      uint64_t defaults)
{
   uint64_t toggles = defaults;
   guarded([&] {
      const std::span known(names, count);
      bool clears = false;
      for (std::string_view word : split_words(env_text(variable))) {
         // A sign may stand apart from its name.
         if (word.starts_with('-') || word.starts_with('+')) {
            clears = word[0] == '-';
            word.remove_prefix(1);
         }
         if (word.empty())
            continue;

         uint64_t bits = 0;
         for (uint32_t i = 0; i < count; i++)
            bits |= uint64_t(word == "all" || word == lower_case(known[i])) << i;
         if (!bits) {
            log_error_once("ignoring '%s' in %s: put + or - before one of all, %s",
                           std::string(word).c_str(), variable,
                           fmt::format("{}", fmt::join(known, ", ")).c_str());
         }
         toggles = std::exchange(clears, false) ? toggles & ~bits : toggles | bits;
      }
   });
   return toggles;
}

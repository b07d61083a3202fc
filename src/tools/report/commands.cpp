// `drvtrace report` and `drvtrace diff`.
#include "tools/commands.hpp"

#include "tools/report/diff.hpp"
#include "tools/report/render.hpp"
#include "util/settings.hpp"

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <iostream>

namespace drvtrace::tools {
namespace {

constexpr int exit_regression = 1;

struct arguments {
   std::string file;
   std::string new_file;
   std::string fail_above;
   bool json = false;
   bool csv = false;
   bool all = false;
};

void
add_output_options(CLI::App &command, arguments &given)
{
   CLI::Option *json = command.add_flag("--json", given.json, "Print everything, as JSON");
   command.add_flag("--csv", given.csv, "Print everything, as CSV")->excludes(json);
   command.add_flag("--all", given.all, "List every row, not just the first few");
}

void
print(const report &result, const arguments &given)
{
   const bool color =
      isatty(STDOUT_FILENO) && env_text("NO_COLOR").empty() && env_text("TERM") != "dumb";
   if (given.json)
      render_json(std::cout, result);
   else if (given.csv)
      render_csv(std::cout, result);
   else
      render_text(std::cout, result, {color, given.all});
   if (!std::cout.flush())
      throw std::runtime_error(std::string("cannot write the report: ") + strerror(errno) +
                               "; send it somewhere else");
}

double
parse_threshold(const std::string &given)
{
   std::string_view text = trim(given);
   const bool has_sign = text.ends_with('%');
   text = trim(text.substr(0, text.size() - has_sign));
   double percent = -1;
   const char *end = std::from_chars(text.data(), text.data() + text.size(), percent).ptr;
   if (end != text.data() + text.size() || !std::isfinite(percent) || percent < 0)
      throw std::runtime_error("--fail-above " + given + " is not a percentage; write it like 10%");
   if (!has_sign && percent > 0 && percent <= 1)
      throw std::runtime_error("--fail-above " + given +
                               " could be a fraction or a percentage; write it like 10%");
   return percent / 100;
}

} // namespace

void
add_report_command(CLI::App &app)
{
   const auto given = std::make_shared<arguments>();
   CLI::App &command = *app.add_subcommand("report", "Summarise a capture");
   command.add_option("FILE", given->file, "A .pftrace, .rmv or .rgp file, under any name")
      ->required();
   add_output_options(command, *given);
   command.footer("In JSON and CSV, times are in nanoseconds and sizes in bytes.\n"
                  "Exits with 2 if the file cannot be read. One that is cut short can be.");
   command.callback([given] { print(read_report(given->file), *given); });
}

void
add_diff_command(CLI::App &app)
{
   const auto given = std::make_shared<arguments>();
   CLI::App &command = *app.add_subcommand("diff", "Compare two timelines or two memory traces");
   command.add_option("OLD", given->file, "The .pftrace or .rmv file from before")->required();
   command.add_option("NEW", given->new_file, "The one from after")->required();
   const CLI::Option *gate =
      command
         .add_option("--fail-above", given->fail_above,
                     "Exit with 1 if anything grew by more than this, and more than its noise")
         ->type_name("PERCENT");
   add_output_options(command, *given);
   command.footer("Spans are matched by name and nesting, and compared by median time.\n"
                  "Exits with 0 if there is no regression, 1 if there is, and 2 on an error:\n"
                  "  drvtrace diff old.pftrace new.pftrace --fail-above 10%");
   command.callback([given, gate] {
      const double threshold = gate->count() ? parse_threshold(given->fail_above) : 0;
      const report before = read_report(given->file);
      const comparison result = compare(before, read_report(given->new_file), threshold);
      print(result.changes, *given);
      if (gate->count() && result.regressions)
         throw CLI::RuntimeError(exit_regression);
   });
}

} // namespace drvtrace::tools

// A report for people, or for scripts. No name in it can act on a terminal or a spreadsheet.
#pragma once

#include "tools/report/report.hpp"

#include <ostream>

namespace drvtrace::tools {

struct text_options {
   bool color = false;
   bool all_rows = false;
};

void render_text(std::ostream &out, const report &report, const text_options &options);
void render_json(std::ostream &out, const report &report);
// One header for all tables: the first column names each row's table.
void render_csv(std::ostream &out, const report &report);

// Shortens a name that would swamp a line, and makes it printable.
std::string brief(std::string_view name, size_t max_width = 60);

} // namespace drvtrace::tools

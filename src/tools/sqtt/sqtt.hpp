#pragma once

#include "amd/streams.hpp"

#include <string>

namespace drvtrace::tools {

// Reads the `device` object of a JSON file. Throws, with the place and the remedy.
amd::chip read_chip_file(const std::string &path);

// One line for each packet, or for each register that a packet sets.
std::string decode_packets(const amd::dwords &words, const std::vector<amd::reg> &registers);

} // namespace drvtrace::tools

// Everything that the session parses: a configuration, a remote message and a variable's value.
#include "common/capture/remote_protocol.hpp"
#include "common/capture/session.hpp"
#include "util/log.hpp"
#include "util/settings.hpp"

extern "C" int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
   using namespace drvtrace;

   static drvtrace_session *const session = [] {
      options settings;
      settings.per_submit = true;
      auto *created = new drvtrace_session(settings);
      created->add_source({.name = "probe"});
      created->start(false);
      return created;
   }();

   const std::string text(reinterpret_cast<const char *>(data), size);
   try {
      session->request({.config = text});
      session->finish(nullptr, true);
   } catch (const std::runtime_error &error) {
      printable(error.what());
   }
   const remote::message message(text);
   parse_size(message.argument);
   split_words(text);
   return 0;
}

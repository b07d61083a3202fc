/* A traced process that submits once a millisecond, or never with an argument, until its input
 * ends. */
#include "probe.h"

#include <poll.h>
#include <stdio.h>
#include <sys/auxv.h>

/* LeakSanitizer needs ptrace, which a set-uid process may not use. */
int
__lsan_is_turned_off(void)
{
   return getauxval(AT_SECURE) != 0;
}

int
main(int argc, char **argv)
{
   (void)argv;
   struct probe probe;
   probe_start(&probe, NULL);
   puts("ready");
   fflush(stdout);
   for (struct pollfd input = {.fd = 0, .events = POLLIN}; poll(&input, 1, 1) == 0;) {
      drvtrace_session_submit_begin(argc == 1 ? probe.session : NULL, NULL);
      drvtrace_session_submit_end(argc == 1 ? probe.session : NULL, NULL);
   }
   drvtrace_session_destroy(probe.session);
   return 0;
}

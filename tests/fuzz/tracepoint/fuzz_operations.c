/* Any sequence of recording, cloning, disabling and moving prints what a plain list would. */
#include "model.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
   static char path[32];
   if (!*path)
      snprintf(path, sizeof(path), "/proc/self/fd/%d", memfd_create("trace", 0));
   if (!model_agrees(data, size, path))
      abort();
   return 0;
}

/* RADV logs memory only if its ftrace instance exists. Preloaded, this looks for that under the
 * working folder instead. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#define INSTANCES "/sys/kernel/tracing/instances/"

static const char *
redirected(const char *path)
{
   return path && !strncmp(path, INSTANCES, strlen(INSTANCES)) ? path + strlen(INSTANCES) : path;
}

/* The shim fails without setting errno, so RADV sees whatever was left there. */
static void *
next(const char *name)
{
   const int error = errno;
   void *function = dlsym(RTLD_NEXT, name);
   errno = error;
   return function;
}

#define NEXT(name) ((__typeof__(&(name)))next(#name))

void *
opendir(const char *path)
{
   return NEXT(opendir)(redirected(path));
}

void *
fopen64(const char *path, const char *mode)
{
   return NEXT(fopen64)(redirected(path), mode);
}

int
open64(const char *path, int flags, int mode)
{
   return NEXT(open64)(redirected(path), flags, mode);
}

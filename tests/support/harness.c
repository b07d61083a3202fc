#include "harness.h"

#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[PATH_MAX];
static int real_stderr = -1;
static char *stderr_text;

static bool
is_ours(const char *variable)
{
   return !strncmp(variable, "MESA_VK_TRACE", 13) || !strncmp(variable, "MESA_GPU_TRACE", 14) ||
          !strncmp(variable, "DRVTRACE", 8) || !strncmp(variable, "RADV_", 5);
}

int
harness_setup(void **state)
{
   (void)state;
   for (size_t i = 0; environ[i];) {
      char name[128];
      if (is_ours(environ[i]) && sscanf(environ[i], "%127[^=]", name) == 1)
         unsetenv(name);
      else
         i++;
   }
   snprintf(folder, sizeof(folder), "/tmp/drvtrace-test-XXXXXX");
   return mkdtemp(folder) && !chdir(folder) ? setenv("DRVTRACE_DIR", folder, 1) : -1;
}

static int
remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
   (void)info, (void)kind, (void)walk;
   return remove(path);
}

int
harness_teardown(void **state)
{
   (void)state;
   if (real_stderr >= 0)
      fputs(harness_stderr(), stderr);
   free(stderr_text);
   stderr_text = NULL;
   return chdir("/") || nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void
harness_divert_stderr(void)
{
   FILE *file = tmpfile();
   assert_non_null(file);
   real_stderr = dup(STDERR_FILENO);
   dup2(fileno(file), STDERR_FILENO);
   fclose(file);
}

const char *
harness_stderr(void)
{
   if (real_stderr >= 0) {
      free(stderr_text);
      stderr_text = harness_read("/proc/self/fd/2", NULL);
      dup2(real_stderr, STDERR_FILENO);
      close(real_stderr);
      real_stderr = -1;
   }
   return stderr_text;
}

size_t
harness_count_files(const char *pattern)
{
   glob_t found = {0};
   glob(pattern, 0, NULL, &found);
   const size_t count = found.gl_pathc;
   globfree(&found);
   return count;
}

const char *
harness_file(const char *pattern, size_t index)
{
   static char path[PATH_MAX];
   glob_t found = {0};
   glob(pattern, 0, NULL, &found);
   const bool exists = index < found.gl_pathc;
   snprintf(path, sizeof(path), "%s", exists ? found.gl_pathv[index] : "");
   globfree(&found);
   return exists ? path : NULL;
}

char *
harness_read(const char *path, size_t *size)
{
   assert_non_null(path);
   FILE *file = fopen(path, "rb");
   assert_non_null(file);
   fseek(file, 0, SEEK_END);
   const size_t length = ftell(file);
   rewind(file);
   char *bytes = calloc(length + 1, 1);
   assert_int_equal(fread(bytes, 1, length, file), length);
   fclose(file);
   if (size)
      *size = length;
   return bytes;
}

void
harness_write(const char *path, const char *text)
{
   FILE *file = fopen(path, "wb");
   assert_non_null(file);
   fputs(text, file);
   assert_int_equal(fclose(file), 0);
}

size_t
harness_occurrences(const char *text, const char *part)
{
   size_t count = 0;
   for (; (text = strstr(text, part)); text += strlen(part))
      count++;
   return count;
}

void
harness_sleep_ms(unsigned ms)
{
   usleep(ms * 1000);
}

/* What the C tests share: a scratch folder, a clean environment and the text of standard error. */
#ifndef HARNESS_H
#define HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <cmocka.h>

/* Runs the test in an empty working folder that DRVTRACE_DIR names, with our other variables unset.
 */
#define harness_test(function)                                                                     \
   cmocka_unit_test_setup_teardown(function, harness_setup, harness_teardown)
int harness_setup(void **state);
int harness_teardown(void **state);

/* Diverts standard error, until harness_stderr returns what was written to it. */
void harness_divert_stderr(void);
const char *harness_stderr(void);

/* The files in the folder that match a glob, in the order of their names. Results stay valid until
 * the next call; harness_file returns NULL past the last. */
size_t harness_count_files(const char *pattern);
const char *harness_file(const char *pattern, size_t index);

/* Returns the bytes, with a NUL after them, for the caller to free. `size` may be NULL. */
char *harness_read(const char *path, size_t *size);
void harness_write(const char *path, const char *text);

size_t harness_occurrences(const char *text, const char *part);

/* Fails the test if `condition` is still false after 30 seconds. */
#define harness_wait_for(condition)                                                                \
   for (unsigned harness_waited_ms = 0; !(condition); harness_sleep_ms(1))                         \
   assert_true(harness_waited_ms++ < 30000)
void harness_sleep_ms(unsigned ms);

#ifdef __cplusplus
}
#endif

#endif

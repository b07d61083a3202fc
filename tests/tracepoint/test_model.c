/* Random recording, cloning, disabling and moving, against a plain list of events. */
#include "harness.h"
#include "model.h"

#include <stdlib.h>

static void
random_programs_print_what_the_model_says(void **state)
{
   (void)state;
   unsigned seed = 1;
   for (int round = 0; round < 150; round++) {
      uint8_t program[400];
      for (size_t i = 0; i < sizeof(program); i++)
         program[i] = rand_r(&seed) >> 8;
      assert_true(model_agrees(program, sizeof(program), "out"));
   }
}

int
main(void)
{
   const struct CMUnitTest tests[] = {harness_test(random_programs_print_what_the_model_says)};
   return cmocka_run_group_tests(tests, NULL, NULL);
}

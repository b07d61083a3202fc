/* For sanitised builds: what an unloaded driver kept in its globals would look like a leak, from a
 * module that no suppression can name. */
int
dlclose(void *library)
{
   (void)library;
   return 0;
}

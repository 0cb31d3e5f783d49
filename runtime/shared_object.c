/* What the C toolchain's start files and libc_nonshared.a would add to a shared library. */

int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *object);
void __cxa_finalize(void *object);

/* Its address names this library to glibc. */
void *__dso_handle = &__dso_handle;

int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void)) {
  return __register_atfork(prepare, parent, child, __dso_handle);
}

/* Removes the fork handlers before their code is unmapped. A destructor with a priority runs after
 * those without, so the handlers are still there while workers are being stopped. */
__attribute__((destructor(101))) static void finalize(void) { __cxa_finalize(__dso_handle); }

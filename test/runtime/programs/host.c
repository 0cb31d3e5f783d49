/* host SCENARIO TOY.so is an application that loads toy.c and does what only a process can. */

#include "runtime/include/doppio.h"

#include <assert.h>
#include <dirent.h>
#include <dlfcn.h>
#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, TASKS = 64 };

static const char *path;
static void *library;
static const doppio_model *(*get_model)(void);

static doppio_instance *create(void) {
  doppio_instance_options options = doppio_default_instance_options();
  options.num_threads = THREADS;
  doppio_instance *instance;
  assert(doppio_create_instance(get_model(), &options, &instance, NULL) == DOPPIO_OK);
  return instance;
}

static doppio_instance *load(void) {
  library = dlopen(path, RTLD_NOW);
  assert(library);
  get_model = dlsym(library, "doppio_get_model");
  return create();
}

/* Returns only after `meet` threads have been at work together. */
static void spread(doppio_instance *instance, int64_t meet) {
  uint8_t shape[TASKS];
  int64_t tasks = TASKS, grain = 1;
  doppio_tensor visits, inputs[] = {doppio_dense_tensor(shape, DOPPIO_UINT, 8, 1, &tasks),
                                    doppio_dense_tensor(&grain, DOPPIO_INT, 64, 0, NULL),
                                    doppio_dense_tensor(&meet, DOPPIO_INT, 64, 0, NULL)};
  assert(doppio_run(instance, "spread", inputs, 3, NULL, 0, NULL) == DOPPIO_OK);
  assert(doppio_get_result(instance, 0, &visits, NULL) == DOPPIO_OK);
  for (int i = 0; i < TASKS; ++i)
    assert(((int32_t *)visits.data)[i] == 1);
}

static int count_files(const char *place) {
  DIR *folder = opendir(place);
  int count = 0;
  for (struct dirent *entry; (entry = readdir(folder));)
    count += entry->d_name[0] != '.';
  closedir(folder);
  return count;
}

static int count_threads(void) { return count_files("/proc/self/task"); }

/* A thread stays listed for a moment after it is joined. */
static void expect_threads(int count) {
  for (int i = 0; i < 60000 && count_threads() != count; ++i)
    usleep(1000);
  assert(count_threads() == count);
}

static void in_child(void (*action)(doppio_instance *), doppio_instance *instance) {
  pid_t child = fork();
  if (child == 0) {
    if (action)
      action(instance);
    exit(0);
  }
  int status;
  assert(waitpid(child, &status, 0) == child && status == 0);
}

static void use_and_destroy(doppio_instance *instance) {
  expect_threads(1);
  spread(instance, THREADS);
  expect_threads(THREADS);
  usleep(20000); /* Long enough for the workers to fall asleep. */
  spread(instance, THREADS);
  doppio_destroy_instance(instance);
  expect_threads(1);
}

static void lifetime(void) { use_and_destroy(load()); }

static void forks(void) {
  doppio_instance *instance = load();
  spread(instance, THREADS);
  in_child(use_and_destroy, instance);
  in_child(doppio_destroy_instance, instance);
  in_child(NULL, NULL);
  spread(instance, THREADS);
}

static void unloads(void) {
  for (int i = 0; i < 6; ++i) {
    doppio_instance *instance = load();
    spread(instance, THREADS);
    if (i % 2)
      doppio_destroy_instance(instance);
    assert(dlclose(library) == 0 && !dlopen(path, RTLD_NOW | RTLD_NOLOAD));
    expect_threads(1);
    in_child(NULL, NULL); /* The library's fork handlers must be gone. */
  }
}

/* Touches all kinds of memory: small blocks, mapped ones, and workers' stacks. */
static void live_once(void) {
  enum { ROWS = 200000 };
  static float x[3 * ROWS];
  int64_t sizes[] = {ROWS, 3};
  doppio_tensor input = doppio_dense_tensor(x, DOPPIO_FLOAT, 32, 2, sizes), both[] = {input, input};
  doppio_instance *instance = load();
  spread(instance, THREADS);
  assert(doppio_run(instance, "run", both, 2, NULL, 0, NULL) == DOPPIO_OK);
  doppio_destroy_instance(instance);
  assert(dlclose(library) == 0);
}

/* Apart from the heap, which may move its end. None may be the library's. */
static size_t mapped_bytes(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  size_t bytes = 0;
  for (char line[8192], *rest; fgets(line, sizeof line, maps);) {
    assert(!strstr(line, path));
    size_t begin = strtoul(line, &rest, 16);
    if (!strstr(line, "[heap]") && !strstr(line, "[stack]"))
      bytes += strtoul(rest + 1, NULL, 16) - begin;
  }
  fclose(maps);
  return bytes;
}

/* glibc keeps some of what the first lives free, such as stacks, for the next ones. */
static void leaves_nothing(void) {
  enum { LIVES = 20 };
  size_t mapped = 0, allocated = 0;
  int files = count_files("/proc/self/fd");
  for (int round = 0; round < 2; ++round) {
    mapped = mapped_bytes();
    allocated = mallinfo2().uordblks;
    for (int i = 0; i < LIVES; ++i)
      live_once();
  }
  expect_threads(1);
  assert(mapped_bytes() == mapped && count_files("/proc/self/fd") == files);
  assert(mallinfo2().uordblks <= allocated);
}

static atomic_int calls;

static void *call_forever(void *instance) {
  for (;; ++calls)
    spread(instance, 0);
}

static void exits_during_a_call(void) {
  pthread_t thread;
  assert(pthread_create(&thread, NULL, call_forever, load()) == 0);
  while (calls < 20000)
    usleep(1000);
}

static doppio_instance *called;

static void go_on_in_child(doppio_instance *idle) {
  /* The fork has come either between two calls or within one. */
  size_t bytes;
  doppio_status status = doppio_get_working_bytes(called, &bytes, NULL);
  assert(status == DOPPIO_OK || status == DOPPIO_BUSY);
  if (status == DOPPIO_OK)
    spread(called, THREADS);
  doppio_destroy_instance(called);
  spread(idle, THREADS);
  doppio_destroy_instance(idle);
  doppio_instance *fresh = create();
  spread(fresh, THREADS);
  doppio_destroy_instance(fresh);
  assert(dlclose(library) == 0);
  expect_threads(1);
}

/* Starting and stopping workers takes the library's lock. */
static void *create_forever(void *unused) {
  for (;;) {
    doppio_instance *instance = create();
    spread(instance, 0);
    doppio_destroy_instance(instance);
  }
}

static void forks_during_calls(void) {
  doppio_instance *idle = load();
  spread(idle, THREADS);
  called = create();
  pthread_t thread;
  assert(pthread_create(&thread, NULL, call_forever, called) == 0);
  assert(pthread_create(&thread, NULL, create_forever, NULL) == 0);
  while (calls == 0)
    usleep(1000);
  for (int i = 0; i < 30; ++i)
    in_child(go_on_in_child, idle);
  spread(idle, THREADS);
}

static void float_mode(void) {
  enum { ROWS = 4096 };
  static float x[ROWS * 3], y[ROWS * 3];
  for (int i = 0; i < ROWS * 3; ++i)
    y[i] = 0x1p-40f;
  int64_t sizes[] = {ROWS, 3};
  doppio_tensor sum, inputs[] = {doppio_dense_tensor(x, DOPPIO_FLOAT, 32, 2, sizes),
                                 doppio_dense_tensor(y, DOPPIO_FLOAT, 32, 2, sizes)};
  doppio_instance *instance = load();
  fesetround(FE_UPWARD);
  feenableexcept(FE_INEXACT);
  assert(doppio_run(instance, "run", inputs, 2, NULL, 0, NULL) == DOPPIO_OK);
  fedisableexcept(FE_INEXACT);
  assert(doppio_get_result(instance, 0, &sum, NULL) == DOPPIO_OK);
  for (int i = 0; i < ROWS * 3; ++i)
    assert(((float *)sum.data)[i] == 10 * (i % 3 + 1));
  assert(1 + y[0] > 1);
}

static void bad_handles(void) {
  doppio_error error;
  doppio_instance *instance = load();
  doppio_destroy_instance(instance);
  assert(doppio_create_instance(NULL, NULL, &instance, &error) == DOPPIO_INVALID_ARGUMENT);
  assert(!instance && strcmp(error.message, "the model is null") == 0);
  assert(doppio_run(NULL, "run", NULL, 0, NULL, 0, NULL) == DOPPIO_INVALID_ARGUMENT);
  doppio_destroy_instance(NULL);

  const doppio_functions future = {DOPPIO_ABI_VERSION + 1}, *model = &future;
  assert(doppio_create_instance((const doppio_model *)&model, NULL, &instance, &error) ==
         DOPPIO_UNSUPPORTED);

  const doppio_functions past = {DOPPIO_ABI_VERSION, offsetof(doppio_functions, load_checkpoint)};
  const doppio_functions *old_instance = &past;
  assert(doppio_load_checkpoint((doppio_instance *)&old_instance, "", &error) ==
         DOPPIO_UNSUPPORTED);
  assert(strstr(error.message, "too old for doppio_load_checkpoint"));
  assert(doppio_reset_carried((doppio_instance *)&old_instance, &error) == DOPPIO_UNSUPPORTED);
  assert(strstr(error.message, "too old for doppio_reset_carried"));
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } scenarios[] = {{"lifetime", lifetime},
                   {"forks", forks},
                   {"unloads", unloads},
                   {"lives_once", live_once},
                   {"leaves_nothing", leaves_nothing},
                   {"forks_during_calls", forks_during_calls},
                   {"exits_during_a_call", exits_during_a_call},
                   {"float_mode", float_mode},
                   {"bad_handles", bad_handles}};
  path = argv[2];
  for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; ++i) {
    if (strcmp(scenarios[i].name, argv[1]) == 0) {
      scenarios[i].run();
      return 0;
    }
  }
  return 2;
}

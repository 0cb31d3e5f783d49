/* Calls each of MODELS on two threads, and prints its CPU and the last of its results. All take
 * f32[n,WIDTH]. What else it does depends on its argument. */

/* Without the models' own headers, it is a program for one shared library. */
#ifndef MODELS
#include "runtime/include/doppio.h"
#define MODELS doppio_get_model()
#define WIDTH 64
#endif

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROWS = 96 };

static void require(doppio_status status, const doppio_error *error) {
  if (status == DOPPIO_OK)
    return;
  fprintf(stderr, "%s\n", error->message);
  exit(1);
}

static float last_result(doppio_instance *instance) {
  static float x[ROWS * WIDTH];
  int64_t sizes[] = {ROWS, WIDTH};
  doppio_tensor y, input = doppio_dense_tensor(x, DOPPIO_FLOAT, 32, 2, sizes);
  doppio_error error;
  require(doppio_run(instance, "run", &input, 1, NULL, 0, &error), &error);
  require(doppio_get_result(instance, 0, &y, &error), &error);
  return ((float *)y.data)[y.shape[0] * y.shape[1] - 1];
}

static void print_file(const char *path) {
  FILE *file = fopen(path, "r");
  for (char line[512]; fgets(line, sizeof line, file);)
    fputs(line, stdout);
  fclose(file);
}

static void say_forking(void) {
  puts("forking");
  fflush(stdout);
}

static void call(const doppio_model *model, const char *more) {
  doppio_instance_options options = doppio_default_instance_options();
  options.num_threads = 2;
  doppio_model_info info;
  doppio_instance *instance;
  doppio_error error;
  require(doppio_describe_model(model, &info, &error), &error);
  require(doppio_create_instance(model, &options, &instance, &error), &error);
  float result = last_result(instance);
  printf("%s %g\n", info.cpu, result);
  if (strcmp(more, "fork") == 0) {
    int status = 1;
    if (fork() == 0)
      _exit(last_result(instance) != result);
    wait(&status);
    printf("child %d\n", status);
  } else if (*more == '/') {
    print_file(more);
  }
  doppio_destroy_instance(instance);
}

static void call_all(const char *more) {
  const doppio_model *models[] = {MODELS};
  for (size_t i = 0; i < sizeof models / sizeof *models; ++i)
    call(models[i], more);
}

#ifdef BEFORE_MAIN
__attribute__((constructor)) static void before_main(void) { call_all("/proc/self/status"); }
#endif

int main(int argc, char **argv) {
  pthread_atfork(say_forking, NULL, NULL);
  call_all(argc > 1 ? argv[1] : "");
  fflush(stdout);
  return 0;
}

/* crowd THREADS WORKERS CALLS ROWS X Y has THREADS threads share CALLS calls of a model from rows
 * of floats to rows of floats. Each thread has an instance, whose num_threads is WORKERS. A call
 * takes up to ROWS rows from the file X, and must give those of the file Y.
 *
 * It prints the calls in a second, the CPU's seconds for one, and the bytes by which the process
 * and its heap have grown, all since each thread's first calls. */

#include "runtime/include/doppio.h"

#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

typedef struct matrix {
  float *data;
  int64_t rows, columns;
} matrix;

static matrix x, y;
static long workers, most_rows;
static atomic_long calls_left;
static pthread_barrier_t barrier;

static matrix read_matrix(const char *path, int64_t columns) {
  FILE *file = fopen(path, "rb");
  assert(file && fseek(file, 0, SEEK_END) == 0);
  size_t bytes = (size_t)ftell(file);
  matrix read = {malloc(bytes), (int64_t)(bytes / sizeof(float)) / columns, columns};
  assert(fseek(file, 0, SEEK_SET) == 0 && fread(read.data, bytes, 1, file) == 1);
  fclose(file);
  return read;
}

static void call(doppio_instance *instance, int64_t first, int64_t rows) {
  int64_t sizes[] = {rows, x.columns};
  doppio_tensor input = doppio_dense_tensor(x.data + first * x.columns, DOPPIO_FLOAT, 32, 2, sizes);
  doppio_tensor result;
  assert(doppio_run(instance, "run", &input, 1, NULL, 0, NULL) == DOPPIO_OK);
  assert(doppio_get_result(instance, 0, &result, NULL) == DOPPIO_OK && result.shape[0] == rows);
  assert(memcmp(result.data, y.data + first * y.columns, rows * y.columns * sizeof(float)) == 0);
}

/* The main thread measures while all others stand still. */
static void pause_for_measurement(void) {
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
}

static void *serve(void *unused) {
  doppio_instance_options options = doppio_default_instance_options();
  options.num_threads = (int32_t)workers;
  doppio_instance *instance;
  assert(doppio_create_instance(doppio_get_model(), &options, &instance, NULL) == DOPPIO_OK);
  call(instance, 0, most_rows);
  pause_for_measurement();
  for (long number; (number = --calls_left) >= 0;)
    call(instance, number % (x.rows - most_rows + 1), 1 + number % most_rows);
  pause_for_measurement();
  doppio_destroy_instance(instance);
  return NULL;
}

typedef struct measurement {
  double seconds, cpu_seconds;
  long resident_bytes, heap_bytes;
} measurement;

static double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static measurement measure(void) {
  pthread_barrier_wait(&barrier);
  char line[128];
  FILE *file = fopen("/proc/self/statm", "r");
  assert(file && fgets(line, sizeof line, file));
  fclose(file);
  long pages = strtol(line + strcspn(line, " "), NULL, 10);
  struct mallinfo2 heap = mallinfo2();
  measurement now = {seconds_on(CLOCK_MONOTONIC), seconds_on(CLOCK_PROCESS_CPUTIME_ID),
                     pages * getpagesize(), (long)(heap.uordblks + heap.hblkhd)};
  pthread_barrier_wait(&barrier);
  return now;
}

int main(int argc, char **argv) {
  long count = strtol(argv[1], NULL, 10), calls = calls_left = strtol(argv[3], NULL, 10);
  workers = strtol(argv[2], NULL, 10);
  most_rows = strtol(argv[4], NULL, 10);
  doppio_tensor_info info;
  assert(doppio_describe_input(doppio_get_model(), "run", 0, &info, NULL) == DOPPIO_OK);
  x = read_matrix(argv[5], info.sizes[1]);
  assert(doppio_describe_result(doppio_get_model(), "run", 0, &info, NULL) == DOPPIO_OK);
  y = read_matrix(argv[6], info.sizes[1]);

  pthread_t threads[count];
  pthread_barrier_init(&barrier, NULL, (unsigned)count + 1);
  for (long i = 0; i < count; ++i)
    assert(pthread_create(&threads[i], NULL, serve, NULL) == 0);
  measurement first = measure(), last = measure();
  for (long i = 0; i < count; ++i)
    pthread_join(threads[i], NULL);
  printf("%g %g %ld %ld\n", (double)calls / (last.seconds - first.seconds),
         (last.cpu_seconds - first.cpu_seconds) / (double)calls,
         last.resident_bytes - first.resident_bytes, last.heap_bytes - first.heap_bytes);
  return 0;
}

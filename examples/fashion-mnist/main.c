/* Trains net.pbtxt on Fashion-MNIST, and saves what it learnt. The script `run` builds and runs it.
 *
 *   fashion-mnist DATA_FOLDER CHECKPOINT */

#include "fashion-mnist.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <zlib.h>

enum {
  SIDE = 28,
  PIXELS = SIDE * SIDE,
  CLASSES = 10,
  TRAINING_IMAGES = 60000,
  TEST_IMAGES = 10000
};

/* The batch divides both sets. */
enum { BATCH = 50, EPOCHS = 4 };

static const float first_learning_rate = 3e-3f;

typedef struct example {
  uint8_t pixels[PIXELS];
  uint8_t label;
} example;

static doppio_error error;

static void check(doppio_status status) {
  if (status != DOPPIO_OK) {
    fprintf(stderr, "error: %s\n", error.message);
    exit(1);
  }
}

/* ---- Data ------------------------------------------------------------------------------------ */

static gzFile open_data(const char *folder, const char *set, const char *kind, long header_bytes) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s-%s-ubyte.gz", folder, set, kind);
  gzFile file = gzopen(path, "rb");
  if (!file) {
    perror(path);
    exit(1);
  }
  gzseek(file, header_bytes, SEEK_SET);
  return file;
}

static void read_set(const char *folder, const char *set, example *examples, int count) {
  gzFile images = open_data(folder, set, "images-idx3", 16);
  gzFile labels = open_data(folder, set, "labels-idx1", 8);
  for (int i = 0; i < count; ++i) {
    if (gzread(images, examples[i].pixels, PIXELS) != PIXELS ||
        gzread(labels, &examples[i].label, 1) != 1) {
      fprintf(stderr, "error: the set '%s' is cut short\n", set);
      exit(1);
    }
  }
  gzclose(images);
  gzclose(labels);
}

static void shuffle(example *examples, int count) {
  static uint64_t random = 1;
  for (; count > 1; --count) {
    random = random * 6364136223846793005u + 1442695040888963407u;
    example *chosen = &examples[(random >> 32) % count], last = examples[count - 1];
    examples[count - 1] = *chosen;
    *chosen = last;
  }
}

/* ---- The net --------------------------------------------------------------------------------- */

/* `train` takes images and labels, and returns the loss. `run` takes images, and returns scores. */
static const float *call(doppio_instance *net, const char *entry, size_t num_inputs,
                         const example *batch) {
  static float images[BATCH][PIXELS];
  int64_t labels[BATCH], sizes[] = {BATCH, 1, SIDE, SIDE};
  for (int i = 0; i < BATCH; ++i) {
    for (int j = 0; j < PIXELS; ++j)
      images[i][j] = batch[i].pixels[j] / 255.0f;
    labels[i] = batch[i].label;
  }
  doppio_tensor result, inputs[] = {doppio_dense_tensor(images, DOPPIO_FLOAT, 32, 4, sizes),
                                    doppio_dense_tensor(labels, DOPPIO_INT, 64, 1, sizes)};
  check(doppio_run(net, entry, inputs, num_inputs, NULL, 0, &error));
  check(doppio_get_result(net, 0, &result, &error));
  return result.data;
}

/* Returns the mean loss. The learning rate falls in a line, to zero at the end of the last epoch.
 */
static double train_epoch(doppio_instance *net, const example *examples, int epoch) {
  double loss = 0;
  for (int first = 0; first < TRAINING_IMAGES; first += BATCH) {
    float rate = first_learning_rate * (1 - (epoch + (float)first / TRAINING_IMAGES) / EPOCHS);
    doppio_tensor tensor = doppio_dense_tensor(&rate, DOPPIO_FLOAT, 32, 0, NULL);
    check(doppio_write_state(net, "optimizer.learning_rate", &tensor, &error));
    loss += *call(net, "train", 2, examples + first);
  }
  return loss * BATCH / TRAINING_IMAGES;
}

static double test_accuracy(doppio_instance *net, const example *examples) {
  int correct = 0;
  for (int first = 0; first < TEST_IMAGES; first += BATCH) {
    const float *scores = call(net, "run", 1, examples + first);
    for (int i = 0; i < BATCH; ++i, scores += CLASSES) {
      int best = 0;
      for (int j = 1; j < CLASSES; ++j)
        best = scores[j] > scores[best] ? j : best;
      correct += best == examples[first + i].label;
    }
  }
  return (double)correct / TEST_IMAGES;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s DATA_FOLDER CHECKPOINT\n", argv[0]);
    return 2;
  }
  static example training_set[TRAINING_IMAGES], test_set[TEST_IMAGES];
  read_set(argv[1], "train", training_set, TRAINING_IMAGES);
  read_set(argv[1], "t10k", test_set, TEST_IMAGES);

  doppio_instance *net;
  check(doppio_create_instance(fashion_mnist_model(), NULL, &net, &error));
  time_t start = time(NULL);
  for (int epoch = 0; epoch < EPOCHS; ++epoch) {
    shuffle(training_set, TRAINING_IMAGES);
    double loss = train_epoch(net, training_set, epoch), accuracy = test_accuracy(net, test_set);
    printf("epoch %d/%d: loss %.4f, test accuracy %.2f%%, %.0f s so far\n", epoch + 1, EPOCHS, loss,
           100 * accuracy, difftime(time(NULL), start));
    fflush(stdout);
  }
  check(doppio_save_checkpoint(net, argv[2], &error));
  doppio_destroy_instance(net);
  return 0;
}

/* Plays Conway's Game of Life by calling the compiled net once for each generation.
 * scripts/example builds and runs it. */

#include "life.h"

#include <stdio.h>

enum { HEIGHT = 7, WIDTH = 24, GENERATIONS = 8, SHOW_EVERY = 4 };

/* A glider, which moves one cell diagonally in four generations, and a spaceship, which moves two
 * cells to the right. */
static const char start[HEIGHT][WIDTH + 1] = {
    "........................", //
    "..#........#..#.........", //
    "...#...........#........", //
    ".###.......#...#........", //
    "............####........", //
    "........................", //
    "........................",
};

static void show(float board[HEIGHT][WIDTH], int generation) {
  printf("\ngeneration %d\n", generation);
  for (int y = 0; y < HEIGHT; ++y) {
    for (int x = 0; x < WIDTH; ++x)
      putchar(board[y][x] > 0.5f ? '#' : '.');
    putchar('\n');
  }
}

static doppio_status play(doppio_instance *instance, doppio_error *out_error) {
  float board[HEIGHT][WIDTH];
  for (int y = 0; y < HEIGHT; ++y)
    for (int x = 0; x < WIDTH; ++x)
      board[y][x] = start[y][x] == '#' ? 1.0f : 0.0f;
  show(board, 0);

  for (int generation = 1; generation <= GENERATIONS; ++generation) {
    /* The library was compiled for any height and width. A result may overwrite an input. */
    doppio_status status = life_run(instance, HEIGHT, WIDTH, board[0], board[0], out_error);
    if (status != DOPPIO_OK)
      return status;
    if (generation % SHOW_EVERY == 0)
      show(board, generation);
  }
  return DOPPIO_OK;
}

int main(void) {
  doppio_instance *instance;
  doppio_error error;
  doppio_status status = doppio_create_instance(life_model(), NULL, &instance, &error);
  if (status == DOPPIO_OK)
    status = play(instance, &error);
  if (status != DOPPIO_OK)
    fprintf(stderr, "error: %s\n", error.message);
  doppio_destroy_instance(instance);
  return status != DOPPIO_OK;
}

// Counts the generations after which a glider has settled in the corner, on boards of several
// sizes. CMakeLists.txt builds it.

#include "life.h"

#include <doppio.hpp>
#include <iostream>
#include <vector>

static int generationsUntilStill(doppio::Instance &life, int side) {
  std::vector<float> board(LIFE_IN_BOARD_COUNT(side, side)), next(board.size());
  for (int cell : {1, side + 2, 2 * side, 2 * side + 1, 2 * side + 2})
    board[cell] = 1;
  for (int generation = 0;; ++generation, board.swap(next)) {
    life.call(life_run, side, side, board.data(), next.data());
    if (next == board)
      return generation;
  }
}

int main() {
  try {
    doppio::Instance life(life_model());
    for (int side : {5, 10, 20})
      std::cout << "side " << side << ": " << generationsUntilStill(life, side) << " generations\n";
  } catch (const std::exception &error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}

"""The programs in examples/, built as scripts/example builds them."""

import numpy as np

from conftest import LLVM_BIN, ROOT, execute

LIFE = ROOT / "examples/life"


def next_generation(board):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(board, 1), (3, 3))
    neighbours = windows.sum(axis=(2, 3)) - board
    return (neighbours == 3) | (board & (neighbours == 2))


def test_life_follows_the_rules(doppio, tmp_path):
    library, program = tmp_path / "life.so", tmp_path / "life"
    flags = ["--init", LIFE / "weights.pbtxt", "--input", "board:f32[1,1,height,width]"]
    doppio.call("doppio", "compile", LIFE / "net.pbtxt", *flags, "-o", library)
    execute(LLVM_BIN / "clang", LIFE / "main.c", "-I", tmp_path, library, "-o", program)

    shown = execute(program).split("generation")[1:]
    first, *later = (np.array([list(row) for row in text.split()[1:]]) == "#" for text in shown)
    assert len(later) == 2
    board = first
    for got in later:
        for _ in range(4):
            board = next_generation(board)
        assert board.any()
        np.testing.assert_array_equal(got, board)

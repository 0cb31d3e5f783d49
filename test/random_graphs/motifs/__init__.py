"""A motif adds one operator with its operands, or a few that form a pattern, to a net."""

from random_graphs.motifs import (
    control,
    elementwise,
    indexing,
    layers,
    movement,
    products,
    reductions,
    windows,
)

# Each maps its motifs to how often they are drawn.
FAMILIES = [
    family.MOTIFS
    for family in (control, elementwise, indexing, layers, movement, products, reductions, windows)
]

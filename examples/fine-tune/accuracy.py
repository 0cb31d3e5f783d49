"""`accuracy.py DATA.npz RESULTS.npz` prints how often the highest score is the label's."""

import sys

import numpy as np

data, results = map(np.load, sys.argv[1:])
print(f"test accuracy {np.mean(results['scores'].argmax(axis=1) == data['labels']):.1%}")

"""What a combined kernel costs beside RBF alone: `python -m benches.mixture`."""

from functools import partial

import numpy as np

from benches.cases import CASES
from benches.measure import best_time, time_and_memory
from margrave import svmpredict, svmtrain
from margrave.kernels import RBF, Polynomial

_KERNELS = [RBF(2), 0.7 * Polynomial(2, 1, 1) + 0.3 * RBF(2)]


def main() -> None:
    split = CASES["ijcnn1"].data()
    X, y = np.r_[split.X, split.X_test], np.r_[split.y, split.y_test]
    print("| Kernel | Fit | MB | Training, ns a value | Prediction, ns a value |")
    print("| --- | --- | --- | --- | --- |")
    for kernel in _KERNELS:
        fit, model = time_and_memory(partial(svmtrain, y, X, "-q -c 32 -m 100", kernel=kernel))
        # With this tolerance, one-class only computes its first gradient: nu n rows of n values.
        start, _ = best_time(partial(svmtrain, y, X, "-q -s 2 -n 0.5 -e 1e9", kernel=kernel))
        predict, _ = best_time(partial(svmpredict, None, X, model, "-q"))
        each = 1e9 * start / (len(X) ** 2 / 2), 1e9 * predict / (len(X) * model.totalSV)
        cells = f"{fit['fit']:.2f} s | {fit['memory']:.0f} | {each[0]:.2f} | {each[1]:.2f}"
        print(f"| `{kernel}` | {cells} |")


main()

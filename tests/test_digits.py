"""The main job on real handwriting: PCA, then a linear SVM."""

import numpy as np

from margrave import load_model, pca, svmpredict, svmtrain


def thresholded(path, each):
    with np.load(path) as file:
        X, y = file["X"], file["y"]
    rows = np.concatenate([np.flatnonzero(y == digit)[:each] for digit in range(10)])
    return y[rows], X[rows] > 5


def test_five_thousand_mnist_digits(data_folder, tmp_path):
    y, X = thresholded(data_folder / "mnist_train.npz", 500)
    y_test, X_test = thresholded(data_folder / "mnist_test.npz", 100)
    coeff, score, _, _, explained, mu = result = pca(X)
    k = result.components_for(90)
    assert k == 163 == np.searchsorted(np.cumsum(explained), 90) + 1

    svmtrain(y, score[:, :k], "-s 0 -t 0 -c 1.5 -q").save(tmp_path / "digits.model")
    model = load_model(tmp_path / "digits.model")
    on_training = svmpredict(y, score[:, :k], model, "-q")[0]
    on_test = svmpredict(y_test, (X_test - mu) @ coeff[:, :k], model, "-q")[0]
    assert abs(np.sum(on_training == y) - 4996) <= 2
    assert abs(np.sum(on_test == y_test) - 894) <= 2

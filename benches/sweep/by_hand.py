"""What a user would write in place of `Recognizer`. As a script, it stands for the commands."""

import sys
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC


def read(folder: str, size: tuple[int, int] | None = None) -> tuple[Any, Any]:
    paths = sorted(Path(folder).glob("*/*"))
    images = (Image.open(path).convert("L") for path in paths)
    pixels = [np.asarray(image.resize(size) if size else image).ravel() for image in images]
    return np.array(pixels) / 255, np.array([path.parent.name for path in paths])


def linear() -> Pipeline:
    return make_pipeline(_pca(), SVC(kernel="linear"))


def nearest() -> Pipeline:
    return make_pipeline(_pca(), KNeighborsClassifier(1))


def searched(X: Any, y: Any) -> Pipeline:
    """On the grid of `Recognizer`."""
    scores = (pca := _pca()).fit_transform(X)
    grid = {"C": [1, 4, 16, 64], "gamma": np.array([1 / 8, 1 / 2, 2, 8]) / scores.var(0).sum()}
    return make_pipeline(pca, GridSearchCV(SVC(), grid, n_jobs=-1).fit(scores, y).best_estimator_)


def _pca() -> PCA:
    return PCA(0.9, svd_solver="covariance_eigh")


def main(command: str, file: str, folder: str) -> None:
    X, y = read(folder)
    if command == "fit":
        joblib.dump(linear().fit(X, y), file)
    elif command == "recognize":
        print(*joblib.load(file).predict(X), sep="\n")
    else:
        print(f"Accuracy = {100 * joblib.load(file).score(X, y)}%")


if __name__ == "__main__":
    main(*sys.argv[1:])

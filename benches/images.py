"""From folders of digits to their test accuracy: `python -m benches.images`.

`margrave fit` runs against the same steps written with Pillow and scikit-learn. Each is a whole
process, as a user would start it.
"""

import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from benches.cases import _arrays
from benches.measure import best_time
from margrave._images.learning import C_GRID, FOLDS, GAMMA_GRID

_SCRIPT = """
from pathlib import Path
import joblib
import numpy as np
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.svm import SVC

def load(folder):
    paths = sorted(Path(folder).glob("*/*.bmp"))
    pixels = np.array([np.asarray(Image.open(path).convert("L")).ravel() for path in paths])
    return {levels}, np.array([path.parent.name for path in paths])

(X, y), (X_test, y_test) = load("train"), load("test")
pca = PCA(0.9, svd_solver="covariance_eigh")
scores = pca.fit_transform(X)
{classifier}
joblib.dump((pca, svm), "digits.joblib")
print(f"({{np.sum(svm.predict(pca.transform(X_test)) == y_test)}}/{{len(y_test)}})")
"""
_SEARCH = f"""
from sklearn.model_selection import GridSearchCV
gamma = np.array({GAMMA_GRID.tolist()}) / scores.var(axis=0).sum()
grid = dict(C={C_GRID.tolist()}, gamma=gamma)
svm = GridSearchCV(SVC(cache_size=1000), grid, cv={FOLDS}, n_jobs=-1).fit(scores, y)
"""
_LINEAR = 'svm = SVC(kernel="linear", C=1.5, cache_size=1000).fit(scores, y)'

# The flags of `margrave fit`, and the script that does the same.
_JOBS = {
    "RBF, C and gamma searched": ([], _SCRIPT.format(levels="pixels / 255", classifier=_SEARCH)),
    "Binarized, linear": (
        ["--binarize", "5/255", "--energy", "90", "--svm", "-t 0 -c 1.5"],
        _SCRIPT.format(levels="(pixels > 5).astype(float)", classifier=_LINEAR),
    ),
}
_FIT = ["-m", "margrave", "fit", "train", "-o", "digits.mgv", "--test", "test"]


def _write_digits(folder: Path) -> None:
    """The images of the case digits-linear, before their threshold."""
    for part, count in (("train", 500), ("test", 100)):
        X, y = _arrays(f"mnist_{part}")
        for digit in range(10):
            (home := folder / part / str(digit)).mkdir(parents=True)
            for number, row in enumerate(X[y == digit][:count].astype(np.uint8)):
                Image.fromarray(row.reshape(28, 28)).save(home / f"{number:03}.bmp")


def _right(arguments: list[str], folder: str) -> str:
    output = subprocess.check_output([sys.executable, *arguments], cwd=folder, text=True)
    return str(re.findall(r"\((\d+)/\d+\)", output)[-1])


def main() -> None:
    print("| Job | margrave (s) | Pillow and scikit-learn (s) | Lead | Right of 1,000 |")
    print("|---|--:|--:|--:|--:|")
    with TemporaryDirectory() as folder:
        _write_digits(Path(folder))
        for job, (flags, script) in _JOBS.items():
            (ours, right), (theirs, peer) = (
                best_time(partial(_right, arguments, folder), patience=4)
                for arguments in ([*_FIT, *flags], ["-c", script])
            )
            times = f"{ours:.3g} | {theirs:.3g} | {theirs / ours:.1f}x"
            print(f"| {job} | {times} | {right} and {peer} |", flush=True)


if __name__ == "__main__":
    main()

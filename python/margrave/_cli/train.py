"""Usage: {program} [options] training_file [model_file]

Trains a support vector machine. The model is saved under the training file's name plus
".model", in the current folder, unless model_file is given.

  -s type    0 C-SVC (default), 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR
  -t kernel  0 linear        u.v
             1 polynomial    (gamma u.v + coef0)^degree
             2 RBF (default) exp(-gamma |u - v|^2)
             3 sigmoid       tanh(gamma u.v + coef0)
             4 precomputed   rows are "label 0:serial 1:K(x, x1) 2:K(x, x2) ..."
  -d degree  default 3
  -g gamma   default 1 / the highest index in the file
  -r coef0   default 0
  -c C       the cost of errors in C-SVC and SVR, default 1
  -n nu      for nu-SVC, one-class and nu-SVR, default 0.5
  -p epsilon the half-width of the tube in epsilon-SVR, default 0.1
  -m size    megabytes of kernel cache for all threads together, default 1024
  -e gap     the tolerance, default 0.001
  -h 0|1     shrinking, default 1
  -b 0|1     fit probability estimates too, default 0
  -wi weight multiply C by weight for the class labelled i, as in -w-1 5
  -v n       print the score of n-fold cross-validation instead of saving a model
  -q         print no log, and show no progress
  --time-limit seconds
             stop after so many seconds, and save the unfinished model with a warning

Data files may end in .gz, .bz2 or .xz. A model_file ending in .mat is MATLAB's struct.
OMP_NUM_THREADS limits the number of threads.
"""

from __future__ import annotations

import os

from margrave import _core
from margrave._cli.console import read_data, require_operands, require_writable, warn
from margrave._io.compression import require_plain
from margrave._io.model_files import write_model
from margrave._svm import fitting, messages


def run(arguments: list[str]) -> None:
    given = _core.train_arguments(arguments)
    parameters, files = given["parameters"], given["files"]
    require_operands(files, ["training file"], optional=1)
    warn(parameters.warnings)
    if parameters.folds is None:
        default = f"{os.path.basename(files[0])}.model"
        train(parameters, files[0], files[1] if files[1:] else default)
    else:
        fitting.cross_validate(read_data(files[0]), parameters, warn)


def train(parameters: _core.Parameters, data_file: str, model_file: str) -> None:
    require_plain(model_file)
    require_writable(model_file, data_file)
    model = fitting.fit(read_data(data_file), parameters, warn)
    # The model is saved before the log is printed, so that a closed pipe cannot lose it.
    warn([write_model(model_file, model)])
    if not parameters.quiet:
        messages.show(messages.training_log(model))

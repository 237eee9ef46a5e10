"""Usage: {program} training_file [test_file]

Scales the features to [-1, 1], searches C and gamma, trains, and predicts the test file, as
LIBSVM's easy.py does. Files go to the current folder, named after the data files:

  TRAIN.scale, TRAIN.range          the scaled rows and their ranges
  TRAIN.scale.out, TRAIN.scale.png  the search's rates and, with matplotlib, their contours
  TRAIN.model                       the model
  TEST.scale, TEST.predict          the scaled test rows and their predictions
"""

import os

from margrave import _core
from margrave._cli import grid
from margrave._cli.console import UsageError, require_operands, require_writable
from margrave._cli.predict import predict
from margrave._cli.scale import scale
from margrave._cli.train import train
from margrave._text import printable


def run(arguments: list[str]) -> None:
    for word in arguments:
        if word.startswith("-"):
            raise UsageError(f"unknown option {word!r}; this command has no options")
    require_operands(arguments, ["training file"], optional=1)
    # A slip in a file's name should not cost a whole search.
    for path in arguments:
        os.stat(path)
    name, *test_name = map(os.path.basename, arguments)
    outputs = [f"{name}.{kind}" for kind in ("scale", "range", "scale.out", "scale.png", "model")]
    outputs += [f"{test}.{kind}" for test in test_name for kind in ("scale", "predict")]
    for output in outputs:
        require_writable(output, *arguments)

    print("Scaling training data...")
    scale(arguments[0], f"{name}.scale", save=f"{name}.range")
    print("Cross validation...", flush=True)
    point, rate = grid.search(grid.plan([os.path.join(".", f"{name}.scale")]), verbose=False)
    C, gamma = (2.0**exponent for exponent in point if exponent is not None)
    print(f"Best c={C}, g={gamma} CV rate={rate}\nTraining...", flush=True)
    parameters = _core.Parameters.from_flags("-q").replace(C=C, gamma=gamma)
    train(parameters, f"{name}.scale", f"{name}.model")
    print(f"Output model: {printable(name)}.model")

    for test in test_name:
        print("Scaling testing data...")
        scale(arguments[1], f"{test}.scale", restore=f"{name}.range")
        print("Testing...")
        predict(f"{test}.scale", f"{name}.model", f"{test}.predict")
        print(f"Output prediction: {printable(test)}.predict")

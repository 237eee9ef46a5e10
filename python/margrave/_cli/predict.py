"""Usage: {program} [options] test_file model_file output_file

Writes a prediction for each row of test_file, and prints how well they match its labels.

  -b 0|1  write a probability for each class too, default 0; needs a model trained with -b 1
  -q      print nothing

The test file may be of any length and may end in .gz, .bz2 or .xz. A model_file ending in .mat
is MATLAB's struct. An output_file of - is standard output.
"""

from margrave import _core
from margrave._cli.console import output_path, require_operands, require_writable, warn
from margrave._io.compression import streamed
from margrave._io.model_files import read_model
from margrave._svm import messages


def run(arguments: list[str]) -> None:
    (probability, quiet, notes), files = _core.predict_arguments(arguments)
    require_operands(files, ["test file", "model file", "output file"])
    warn(notes)
    predict(files[0], files[1], files[2], probability=probability, quiet=quiet)


def predict(
    data_file: str,
    model_file: str,
    output_file: str,
    *,
    probability: bool = False,
    quiet: bool = False,
) -> None:
    output, model = output_path(output_file), read_model(model_file)
    require_writable(output, data_file, model_file)
    score = _core.predict_file(model, probability, streamed(data_file), output)
    if not quiet:
        messages.show(messages.prediction_preface(model, probability))
        messages.show(messages.prediction_result(score, model.is_regression))

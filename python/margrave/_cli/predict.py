"""Usage: {program} [options] test_file model_file output_file

Writes a prediction for each row of test_file, and prints how well they match its labels.

  -b 0|1           write a probability for each class too; needs a model trained with -b 1
  -q               print nothing
  --variable name  the model to use, if a .mat file holds several, as in "models{2}"

The test file may be of any length and may end in .gz, .bz2 or .xz. A model_file ending in .mat
is MATLAB's struct. An output_file of - is standard output.
"""

from margrave import _core
from margrave._cli.console import output_path, read_flags, require_writable
from margrave._io.compression import streamed
from margrave._io.model_files import read_model
from margrave._svm import messages


def run(arguments: list[str]) -> None:
    kinds: dict[str, _core._Kind] = {"-b": "0 or 1", "-q": "nothing", "--variable": "text"}
    given, files = read_flags(arguments, kinds, ["test file", "model file", "output file"])
    probability, variable = given.get("-b", False), given.get("--variable")
    predict(*files, probability=probability, quiet="-q" in given, variable=variable)


def predict(
    data_file: str,
    model_file: str,
    output_file: str,
    *,
    probability: bool = False,
    quiet: bool = False,
    variable: str | None = None,
) -> None:
    output, model = output_path(output_file), read_model(model_file, variable)
    require_writable(output, data_file, model_file)
    score = _core.predict_file(model, probability, streamed(data_file), output)
    if not quiet:
        messages.show(messages.prediction_preface(model, probability))
        messages.show(messages.prediction_result(score, model.is_regression))

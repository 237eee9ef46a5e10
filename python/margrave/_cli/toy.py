"""Usage: {program} [svm-train's options] data_file [picture_file]

Trains on a data file of two features, or of one for regression, and draws the rows, the model's
predictions and its support vectors, in place of LIBSVM's svm-toy. It needs matplotlib.

The picture may be .png, .svg or .pdf; by default, it is the data file's name plus .png.
"""

import io
import os

from margrave import _core
from margrave._arrays import Samples, to_csr
from margrave._cli.console import require_operands, warn
from margrave._cli.pictures import one_line_warnings, require_drawing
from margrave._io.compression import streamed, suffix
from margrave._svm import fitting
from margrave._svm.model import Model
from margrave._text import printable


@one_line_warnings()
def run(arguments: list[str]) -> None:
    given = _core.train_arguments(arguments)
    parameters, files = given["parameters"], given["files"]
    require_operands(files, ["data file"], optional=1)
    picture = files[1] if files[1:] else f"{os.path.basename(files[0])}.png"
    if suffix(picture) not in (".png", ".svg", ".pdf"):
        raise ValueError(f"{picture}: the picture's name must end in .png, .svg or .pdf")
    if parameters.folds is not None:
        raise ValueError("-v gives no model to draw")
    require_drawing(picture, files[0])
    from matplotlib.figure import Figure

    from margrave._drawing.regions import decision_regions, require_drawable

    data = _core.parse_data(streamed(files[0]), None)
    y, X = data["y"], to_csr(data["x"])
    try:
        require_drawable(X.shape[1], parameters.is_regression)
    except ValueError as error:
        raise ValueError(f"{files[0]}: {error}") from None
    rows = X.toarray()
    warn(parameters.warnings)
    model = fitting.fit(Samples(y, rows, None, None), parameters, warn)

    figure, image = Figure((7.5, 5.5), layout="constrained"), io.BytesIO()
    ax = decision_regions(Model(model), rows, y, figure.subplots())
    ax.set_title(
        f"{model.svm_type}, {model.kernel_type} kernel, {model.vector_count} support vectors"
    )
    figure.savefig(image, format=suffix(picture)[1:], dpi=120)
    _core.write_file(picture, image.getvalue())
    if not parameters.quiet:
        print(f"Output picture: {printable(picture)}")

"""Usage: {program} [--report FILE]

Recognises handwritten digits with PCA and an SVM. The digits come with scikit-learn.

  --report FILE  write an HTML page of pictures; needs matplotlib
"""

from margrave._cli.console import require_operands
from margrave._cli.pictures import parse, plain_output, require_drawing


@plain_output()
def run(arguments: list[str]) -> None:
    given, others = parse(arguments, {"report": str})
    require_operands(others, [])
    require_drawing(given.get("report"))
    from margrave._demo import demo

    demo(given.get("report"))

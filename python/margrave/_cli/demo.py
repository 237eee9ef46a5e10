"""Usage: {program}

Recognises handwritten digits with PCA and an SVM. The digits come with scikit-learn.
"""

from margrave._cli.console import require_operands


def run(arguments: list[str]) -> None:
    require_operands(arguments, [])
    from margrave._demo import demo

    demo()

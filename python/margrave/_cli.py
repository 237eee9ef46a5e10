"""The `margrave` command."""

import argparse

from margrave import __version__


def main() -> None:
    parser = argparse.ArgumentParser(prog="margrave", description="Fast, exact SVMs and PCA.")
    parser.add_argument("--version", action="version", version=f"margrave {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("demo", help="recognise handwritten digits with PCA and an SVM")
    parser.parse_args()

    from margrave._demo import demo

    demo()

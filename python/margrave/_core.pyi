"""The Rust core. Private: arguments must be as `margrave._arrays` prepares them."""

__version__: str

def instruction_sets() -> tuple[str, list[str]]: ...

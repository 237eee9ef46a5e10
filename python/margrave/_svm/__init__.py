"""Training, prediction and the model. The programs import this package, so it loads no NumPy."""

from margrave._moved import forwarding

__getattr__ = forwarding(__name__)

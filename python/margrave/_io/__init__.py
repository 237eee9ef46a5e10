"""Data files and model files. The programs import this package, so it must not load NumPy."""

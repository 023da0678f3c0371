"""Truthful models, gap filling and synthetic data for labs with few, costly measurements."""

from lazy_loader import attach_stub

__version__ = "0.1.0"

# Each package lists its public names in its __init__.pyi. They load on first use, which keeps
# `import inoculum` and `--help` quick.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)

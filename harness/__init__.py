"""Harness: a benchmark for text classification with noisy labels. This module is all that a plugin imports.

`__init__.pyi` lists the names. Each is imported when first used, so that commands which need no torch start at once.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

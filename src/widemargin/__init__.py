"""Exact kernel SVMs and nearest neighbours, tuned by cross-validation.

The names in `__init__.pyi` are the public interface, with `images` and `svmutil`. Every other
module is private. Importing scikit-learn takes a second, so each name is imported on first use.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

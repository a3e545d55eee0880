"""LIBSVM's file formats and programs, on our engine and without scikit-learn.

The programs are `train`, `predict`, `scale` and `grid`. Each has `USAGE`, and `run(arguments)`,
which gives the lines to print at the end.
"""

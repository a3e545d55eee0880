"""LIBSVM's Python interface, under its own names. `widemargin.svmutil` exports it."""

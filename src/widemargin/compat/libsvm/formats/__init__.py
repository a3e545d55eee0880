"""The files of LIBSVM's tools: data under its own indices, models and ranges."""

"""Files and frames to a `Dataset`, and predictions back to a file. It loads no scikit-learn."""

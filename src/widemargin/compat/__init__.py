"""The files and programs of other tools, on our engine. No scikit-learn."""

"""The work of svm-train, svm-predict, svm-scale and svm-grid, on the engine. No scikit-learn."""

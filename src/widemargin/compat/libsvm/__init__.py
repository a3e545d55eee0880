"""LIBSVM's file formats, and its programs svm-train, svm-predict, svm-scale and svm-grid."""

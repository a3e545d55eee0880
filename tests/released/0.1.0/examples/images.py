"""Gradient features and a Virtual SVM on small digits."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from widemargin import SVC
from widemargin.images import GradientFeatures, VirtualSVC

SHAPE = (8, 8)

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
model = VirtualSVC(make_pipeline(GradientFeatures(SHAPE), SVC(C=10)), SHAPE).fit(X, y)
print(f"The Virtual SVM scores {model.score(X_test, y_test):.2%}")

"""scikit-learn's grid search over a pipeline, with only the imports changed."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from widemargin import SVC, GridSearchCV, RangeScaler

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
grid = {"svc__C": [1, 10, 100], "svc__gamma": [0.01, 0.03, 0.1]}
search = GridSearchCV(make_pipeline(RangeScaler(), SVC()), grid).fit(X, y)
print(f"{search.best_params_} scores {search.score(X_test, y_test):.2%}")

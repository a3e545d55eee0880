import numpy as np
import pytest
from sklearn.datasets import load_digits


@pytest.fixture(scope="session")
def digits():
    """scikit-learn's 8x8 digits, from 0 to 16."""
    X, y = load_digits(return_X_y=True)
    return X.astype(np.uint8), y

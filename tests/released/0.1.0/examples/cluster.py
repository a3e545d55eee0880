"""A search on a Dask cluster, which goes on from search.db if it is run again."""

from dask.distributed import Client, LocalCluster
from sklearn.datasets import load_digits

from widemargin import SVC, GridSearchCV

if __name__ == "__main__":
    grid = {"C": [1, 10, 100], "gamma": [0.0005, 0.001, 0.002]}
    with LocalCluster(n_workers=2, dashboard_address=None) as cluster, Client(cluster) as client:
        search = GridSearchCV(SVC(), grid, client=client, checkpoint="search.db")
        search.fit(*load_digits(return_X_y=True))
    print(f"{search.best_params_} scores {search.best_score_:.2%}")

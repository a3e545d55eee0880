"""Reaches a cluster, if one is asked for. Dask is optional, and slow to import."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from widemargin.errors import InputError

if TYPE_CHECKING:
    from widemargin.engine.training import Trainer
    from widemargin.search.cluster import Cluster

# A smaller fit takes about as long here as sending its rows does. Empirical.
_LARGE_FIT = 100_000


def cluster_of(client: Any) -> Cluster | None:
    return None if client is None else _cluster_class()(client)


def cluster_at(address: str | None) -> AbstractContextManager[Cluster | None]:
    return nullcontext() if address is None else _cluster_class().at(address)


def refit_trainer(cluster: Cluster | None, n_rows: float) -> Trainer | None:
    """What fits a search's winner on the cluster, if that pays."""
    return cluster.train if cluster and n_rows >= _LARGE_FIT else None


def _cluster_class() -> type[Cluster]:
    try:
        from widemargin.search.cluster import Cluster
    except ModuleNotFoundError as error:
        raise InputError(
            f"A cluster needs {error.name}. Install it with: pip install 'widemargin[dask]'"
        ) from error
    return Cluster

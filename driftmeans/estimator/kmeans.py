"""`KMeans`, with scikit-learn's conventions."""

import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from driftmeans.estimator.parameters import Search, search_for
from driftmeans.estimator.rows import (
    Rows,
    check_spread,
    checked_centroids,
    checked_rows,
    checked_sizes,
)
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import Array
from driftmeans.kernels.nearest import assign
from driftmeans.search.clustering import Clustering, find_clusters
from driftmeans.search.fitting import TooFewDistinctRows
from driftmeans.search.plan import SearchPlan


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """K-Means, steered out of its local optima by a random drift particle swarm.

    It gives the labels of a job with the same options and `scale=none`. The largest cluster is 0.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        "auto" chooses a number from `k_min` to `k_max`.
    effort : {"fast", "balanced", "thorough"}, default="balanced"
        Sets whichever of the search's amounts are left at None.
    random_state : int, RandomState, Generator or None, default=0
        An integer is a job's `seed`, and makes a fit repeatable.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" gives rows and centroids length 1. A row of zeros then gets the label -1.
    init_centroids : array of shape (n_clusters, n_features), optional
        Seeds one particle. With algorithm="kmeans", there is one plain run from here.
    fixed_centroids : array of shape (at most n_clusters, n_features), optional
        Centroids that never move. They take the first numbers.
    balance : float, optional
        Every cluster's size lies within this share of the mean. 0 is as equal as rows allow.
    min_size, max_size : float or list of floats, optional
        With a list, each cluster keeps its place in it as its number.
    time_limit : float, optional
        Seconds of search, after which every row is labelled from the best result so far.
    n_threads : int, optional
        All cores by default. It never changes the result.
    k_min, k_max, algorithm, variant, objective, particles, iterations, refine_fraction, restarts, \
max_iter, alpha_start, alpha_end, beta, inertia_weight, c1, c2
        As the job's options of the same names.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
        The weighted sum of squared distances from each row to its centroid.
    n_clusters_ : int
        The number of clusters, whether it was given or chosen.
    n_iter_ : int
        The generations of the search.
    converged_ : bool
        Whether each centroid is the mean of its rows.
    prices_ : ndarray of shape (n_clusters_,)
        What size limits add to the squared distance from each centroid. Without limits, 0.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        effort: str = SearchPlan.effort,
        random_state: Any = SearchPlan.seed,
        metric: str = SearchPlan.metric,
        k_min: int | None = None,
        k_max: int | None = None,
        init_centroids: ArrayLike | None = None,
        fixed_centroids: ArrayLike | None = None,
        balance: float | None = None,
        min_size: ArrayLike | None = None,
        max_size: ArrayLike | None = None,
        time_limit: float | None = None,
        n_threads: int | None = None,
        algorithm: str = SearchPlan.algorithm,
        variant: str = SearchPlan.variant,
        objective: str = SearchPlan.objective,
        particles: int | None = None,
        iterations: int | None = None,
        refine_fraction: float | None = None,
        restarts: int | None = None,
        max_iter: int | None = None,
        alpha_start: float = SearchPlan.alpha_start,
        alpha_end: float = SearchPlan.alpha_end,
        beta: float = SearchPlan.beta,
        inertia_weight: float = SearchPlan.inertia_weight,
        c1: float = SearchPlan.c1,
        c2: float = SearchPlan.c2,
    ) -> None:
        self.n_clusters = n_clusters
        self.effort = effort
        self.random_state = random_state
        self.metric = metric
        self.k_min = k_min
        self.k_max = k_max
        self.init_centroids = init_centroids
        self.fixed_centroids = fixed_centroids
        self.balance = balance
        self.min_size = min_size
        self.max_size = max_size
        self.time_limit = time_limit
        self.n_threads = n_threads
        self.algorithm = algorithm
        self.variant = variant
        self.objective = objective
        self.particles = particles
        self.iterations = iterations
        self.refine_fraction = refine_fraction
        self.restarts = restarts
        self.max_iter = max_iter
        self.alpha_start = alpha_start
        self.alpha_end = alpha_end
        self.beta = beta
        self.inertia_weight = inertia_weight
        self.c1 = c1
        self.c2 = c2

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        sizes: ArrayLike | None = None,
    ) -> Self:
        """Cluster the rows of X. A row of weight 0 gets a label, but moves no centroid.

        With `sizes`, the size limits apply to sums of these, and not to counts of rows.
        """
        self.__dict__.pop("cluster_centers_", None)  # A fit that fails leaves it unfitted.
        search = search_for(vars(self))
        cosine = search.plan.metric == "cosine"
        rows = checked_rows(self, X, sample_weight, cosine=cosine, reset=True)
        start, fixed = (
            None if given is None else checked_centroids(given, name, rows, cosine=cosine)
            for name, given in (
                ("init_centroids", self.init_centroids),
                ("fixed_centroids", self.fixed_centroids),
            )
        )
        amounts = None if sizes is None else checked_sizes(sizes, rows)
        found = _find(rows, search, start=start, fixed=fixed, sizes=amounts)
        if found.stop_reason == "time_limit":
            message = f"The search was stopped to keep to time_limit={self.time_limit}."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)

        self.cluster_centers_ = found.centroids
        self.labels_ = rows.for_all(found.labels, -1)
        self.inertia_ = found.fit.inertia
        self.n_clusters_ = self._n_features_out = found.k
        self.n_iter_ = len(found.fit.history)
        self.converged_ = found.fit.converged
        limited = found.fit.limited
        self.prices_ = np.zeros(found.k)
        self.prices_[found.numbers] = limited.prices if limited else 0
        self._mean_weight = limited.mean_weight if limited else None
        self._cosine = cosine
        # The clusters in the search's own order, which settles exact ties as it did in the fit.
        self._search_order = found.numbers.astype(np.int32)
        return self

    def predict(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> Array:
        """The nearest cluster of each row. After size limits, the borders are those of the fit.

        Weights count only there: a heavier row pays less heed to `prices_`.
        """
        rows = self._new_rows(X, sample_weight)
        return rows.for_all(self._assign(rows)[0], -1)

    def transform(self, X: ArrayLike) -> Array:
        """The distance from each row to each centroid."""
        from sklearn.metrics.pairwise import euclidean_distances

        rows = self._new_rows(X)
        labels, squared = self._assign(rows)
        distances = np.empty((len(labels), self.n_clusters_), rows.values.dtype)
        if len(labels):
            # A matrix product loses digits far from zero, and for short distances.
            origin = np.median(self.cluster_centers_, axis=0)
            distances[:] = euclidean_distances(rows.values - origin, self.cluster_centers_ - origin)
            distances[np.arange(len(labels)), labels] = np.sqrt(squared)
        return rows.for_all(distances, np.nan)

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The inertia of X around these centroids, negated so that higher is better."""
        rows = self._new_rows(X, sample_weight)
        squared = self._assign(rows)[1]
        return -float(np.sum(squared if rows.weights is None else squared * rows.weights))

    def _new_rows(self, X: ArrayLike, weights: ArrayLike | None = None) -> Rows:
        check_is_fitted(self)
        return checked_rows(self, X, weights, cosine=self._cosine, reset=False)

    def _assign(self, rows: Rows) -> tuple[Array, Array]:
        """Each row's cluster, and its squared distance from that centroid."""
        # The attribute is public, so the caller may have changed it.
        centroids = checked_centroids(self.cluster_centers_, "cluster_centers_", rows, cosine=False)
        if len(centroids) != self.n_clusters_:
            raise ValueError(f"cluster_centers_ must have {self.n_clusters_} rows, as was fitted.")
        order, weights = self._search_order, None
        if self._mean_weight and rows.weights is not None:
            weights = rows.weights / self._mean_weight
        control = Control(threads=self.n_threads)
        entries, squared = assign(
            rows.values, centroids[order], control, self.prices_[order], weights
        )
        return order[entries], squared

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _find(
    rows: Rows, search: Search, *, start: Array | None, fixed: Array | None, sizes: Array | None
) -> Clustering:
    """Check the arguments against each other, and search."""
    k = search.k
    if start is not None:
        if isinstance(k, int) and k != len(start):
            raise ValueError(f"init_centroids has {len(start)} rows, but n_clusters={k}.")
        k = len(start)
    if fixed is not None and isinstance(k, int) and len(fixed) > k:
        raise ValueError(f"fixed_centroids has {len(fixed)} rows, more than n_clusters={k}.")
    if sizes is not None and search.limits.is_empty:
        raise ValueError("sizes needs a limit to apply to: balance, min_size or max_size.")
    least, needed = (
        (k, f"n_clusters={k}") if isinstance(k, int) else (k.lowest, f"k_min={k.lowest}")
    )
    if len(rows.values) < least:
        zeros = "" if rows.kept is None else ", not counting rows of zeros"
        raise ValueError(f"n_samples={len(rows.values)} should be >= {needed}{zeros}.")
    check_spread(rows.values)
    try:
        return find_clusters(
            rows.values,
            k,
            search.plan,
            weights=rows.weights,
            start=start,
            fixed=fixed,
            limits=search.limits,
            sizes=sizes,
            control=search.control,
        )
    except TooFewDistinctRows as few:
        raise ValueError(
            f"X has only {few.distinct} distinct rows with a weight above 0, fewer than {needed}."
        ) from None

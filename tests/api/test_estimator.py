"""RobustPCA in scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from tests.support.planted import relative_error, with_outlier_columns
from vidrpca import RobustPCA

ENTRYWISE = ["sqrt-pcp", "stable-pcp", "pcp"]


def samples(count, features=80, missing=0.0, spike=10):
    """Clean samples of rank 3, their coordinates, and the same with noise, spikes and gaps."""
    random = np.random.default_rng(count)
    coordinates = random.normal(size=(count, 3))
    clean = coordinates @ np.random.default_rng(0).normal(size=(3, features))
    seen = clean + random.normal(0, 0.01, clean.shape) + spike * (random.random(clean.shape) < 0.05)
    return clean, coordinates, np.where(random.random(clean.shape) < missing, np.nan, seen)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("method", [*ENTRYWISE, "outlier-pursuit"])
def test_scikit_learns_own_checks_pass(method):
    results = check_estimator(RobustPCA(method=method), on_fail=None)
    assert len(results) > 40
    assert [r["check_name"] for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("method", ENTRYWISE)
@pytest.mark.parametrize(("count", "features"), [(300, 80), (60, 400)])
def test_new_samples_lose_their_spikes_and_gaps(method, count, features):
    clean, _, seen = samples(count, features, missing=0.1)
    model = RobustPCA(method=method).fit(seen)
    assert relative_error(model.low_rank_, clean) < 0.02
    assert relative_error(model.inverse_transform(model.transform(seen)), model.low_rank_) < 0.005
    clean, _, seen = samples(50, features, missing=0.2, spike=1000)
    assert relative_error(model.inverse_transform(model.transform(seen)), clean) < 0.03


def test_a_pipeline_regresses_through_the_spikes():
    (_, known, seen), (_, unknown, new) = samples(300), samples(50)
    pipeline = make_pipeline(RobustPCA(3), LinearRegression()).fit(seen, known[:, 0])
    assert pipeline.score(new, unknown[:, 0]) > 0.999
    assert list(pipeline[0].get_feature_names_out()) == ["robustpca0", "robustpca1", "robustpca2"]


def test_partial_fit_solves_a_window_and_follows_a_change():
    clean, _, seen = samples(300)
    model = RobustPCA(3, window=100)
    for batch in np.split(np.vstack([seen[:, ::-1], seen]), 30):
        model.partial_fit(batch)
    assert relative_error(model.low_rank_, clean[-20:]) < 0.02
    np.testing.assert_allclose(
        model.components_, RobustPCA(3).fit(seen[-100:]).components_, atol=0.005
    )


def test_outlier_pursuit_scores_old_and_new_samples():
    matrix, _, outliers = with_outlier_columns((50, 200), 3, 0.1, np.random.default_rng(0))
    model = RobustPCA(method="outlier-pursuit").fit(matrix.T[:150])
    np.testing.assert_array_equal(model.outliers_, outliers[outliers < 150])
    np.testing.assert_array_equal(np.flatnonzero(model.score_samples(matrix.T) < -1), outliers)
    np.testing.assert_allclose(
        model.outlier_scores_, -model.score_samples(matrix.T[:150]), atol=1e-6
    )

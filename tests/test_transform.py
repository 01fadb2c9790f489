"""The mathematics, against independent NumPy and SciPy calculations."""

from itertools import pairwise

import numpy as np
import pytest
import scipy.linalg
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from comfy_wct import WCTError, whitening_matrix
from comfy_wct.wct_core.transform.barycentre import barycentre
from comfy_wct.wct_core.transform.methods import METHODS, WHITENINGS
from comfy_wct.wct_core.transform.moments import Moments
from comfy_wct.wct_core.transform.scores import assess, bounds
from comfy_wct.wct_core.transform.transfer import transfer

seeds, widths = st.integers(0, 2**31), st.integers(2, 12)
MATCHING = [*WHITENINGS, "optimal"]


def data(seed, k, n=200):
    """Correlated, well-conditioned samples [n, k] away from the origin."""
    rng = np.random.RandomState(seed)
    rotation = np.linalg.qr(rng.randn(k, k))[0]
    return rng.randn(n, k) * rng.uniform(0.4, 3, k) @ rotation + 3 * rng.randn(k)


def cov(x):
    return np.cov(x.T, bias=True)


def moments(x, weights=None):
    return Moments.of(torch.tensor(x)[None], None if weights is None else torch.tensor(weights)[None])


def moved(x, y, method, **options):
    return transfer(moments(x), moments(y), method, **options)(torch.tensor(x)[None])[0].numpy()


def root(matrix):
    return scipy.linalg.sqrtm(matrix).real


def reference(s, method):
    scale = np.diag(np.diag(s) ** -0.5)
    if method.endswith("-std"):
        return reference(scale @ s @ scale, method[:3]) @ scale
    if method == "pca":
        vectors, values, _ = np.linalg.svd(s)
        largest = np.abs(vectors).round(9).argmax(0)
        return (vectors * np.sign(vectors[largest, range(len(s))]) / np.sqrt(values)).T
    return np.linalg.inv(root(s)) if method == "zca" else np.linalg.cholesky(np.linalg.inv(s)).T


@pytest.mark.parametrize("method", WHITENINGS)
@given(seeds, widths)
def test_whitening_matches_numpy_and_whitens(method, seed, k):
    s = cov(data(seed, k))
    w = whitening_matrix(s, method)
    assert w.dtype == torch.float64
    assert_allclose(w, reference(s, method), atol=1e-7)
    assert_allclose(w.numpy() @ s @ w.numpy().T, np.eye(k), atol=1e-9)


@given(seeds, widths)
def test_what_marks_each_whitening_out(seed, k):
    s = cov(data(seed, k))
    scale = np.diag(np.diag(s) ** -0.5)
    cross = {method: whitening_matrix(s, method).numpy() @ s for method in WHITENINGS}
    for zca, pca, right in (("zca", "pca", np.eye(k)), ("zca-std", "pca-std", scale)):
        assert_allclose(cross[zca] @ right, (cross[zca] @ right).T, atol=1e-9)
        assert all(np.trace(cross[zca] @ right) >= np.trace(other @ right) - 1e-9 for other in cross.values())
        assert_allclose(((cross[pca] @ right) ** 2).sum(1), np.linalg.eigvalsh(right @ s @ right)[::-1], atol=1e-9)
    assert not np.tril(whitening_matrix(s, "cholesky"), -1).any()
    assert_allclose(np.triu(cross["cholesky"], 1), 0, atol=1e-9)
    assert (np.diag(cross["cholesky"]) > 0).all()


@pytest.mark.parametrize("method", MATCHING)
@given(seeds, widths)
def test_theorem_and_equations_25_27_and_29(method, seed, k):
    x, y = data(seed, k, 96 * 4), data(seed + 1, k, 50 * 3)
    result, scored, limits = moved(x, y, method), assess(moments(x), moments(y), method), bounds(moments(x), moments(y))
    assert_allclose(result.mean(0), y.mean(0), atol=1e-9)
    assert_allclose(result.T @ result / len(x), y.T @ y / len(y), atol=1e-8)
    optimum = scipy.linalg.svdvals(root(cov(y)) @ root(cov(x))).sum()
    inverses = [np.linalg.inv(reference(cov(z), method)) for z in (y, x)] if method != "optimal" else None
    assert scored.score == pytest.approx(np.trace(inverses[0] @ inverses[1].T) if inverses else optimum, abs=1e-7)
    assert scored.share == pytest.approx(scored.score / optimum)
    loss, shift = ((result - x) ** 2).sum(1).mean(), ((x.mean(0) - y.mean(0)) ** 2).sum()
    assert (
        loss
        == pytest.approx(scored.content_loss)
        == pytest.approx(shift + np.trace(cov(x) + cov(y)) - 2 * scored.score)
    )
    assert scored.style_loss < 1e-12
    assert limits.content_loss == pytest.approx(shift + (np.trace(cov(x)) ** 0.5 + np.trace(cov(y)) ** 0.5) ** 2)
    assert limits.von_neumann == pytest.approx(np.sqrt(np.linalg.eigvalsh(cov(x)) * np.linalg.eigvalsh(cov(y))).sum())
    assert loss <= limits.content_loss
    assert scored.score <= limits.optimum + 1e-9 <= limits.von_neumann + 2e-9


@given(seeds, widths, st.sampled_from(WHITENINGS))
def test_optimal_colouring_ignores_what_whitened(seed, k, method):
    x, y = data(seed, k), data(seed + 1, k)
    inverse = np.linalg.inv(root(cov(x)))
    expected = (x - x.mean(0)) @ inverse @ root(root(cov(x)) @ cov(y) @ root(cov(x))) @ inverse + y.mean(0)
    assert_allclose(moved(x, y, method, colouring="optimal"), expected, atol=1e-7)


@given(seeds, widths)
def test_adain_matches_the_diagonal_only_and_has_no_score(seed, k):
    x, y = data(seed, k), data(seed + 1, k)
    result, scored = (x - x.mean(0)) / x.std(0) * y.std(0) + y.mean(0), assess(moments(x), moments(y), "adain")
    assert_allclose(moved(x, y, "adain"), result, atol=1e-9)
    assert scored.score is None
    assert scored.style_loss == pytest.approx(((cov(result) - cov(y)) ** 2).sum())


@pytest.mark.parametrize("method", METHODS)
@given(seeds, widths, st.integers(1, 30), st.sampled_from([0, 1e-6, 1, 1e4]))
def test_singular_input_is_finite_and_its_own_fixed_point(method, seed, k, n, scale):
    x = data(seed, k, n) * scale
    x[:, 0] = 0
    assert whitening_matrix(cov(x), method).isfinite().all()
    for pair in ((x, data(seed, k)), (data(seed, k), x)):
        assert np.isfinite(moved(*pair, method, max_gain=torch.tensor([8.0]))).all()
    assert_allclose(moved(x, x, method, max_gain=torch.tensor([8.0])), x, atol=1e-6 * scale + 1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_the_gain_is_capped_only_where_it_must_be(method):
    x, y, cap = data(0, 6), data(1, 6), torch.tensor([8.0])
    assert_allclose(moved(x / 1000, y, method, max_gain=cap).std(0), 0, atol=0.05)
    assert_allclose(moved(x, y, method, max_gain=cap), moved(x, y, method), atol=1e-12)


def test_strength_blends_with_the_features():
    x, y = data(0, 5), data(1, 5)
    half = transfer(moments(x), moments(y), "zca").scaled(0.25)(torch.tensor(x)[None])[0]
    assert_allclose(half, 0.75 * x + 0.25 * moved(x, y, "zca"), atol=1e-12)


def test_equal_eigenvalues_and_signs():
    assert_allclose(whitening_matrix(np.diag([4.0, 4.0, 1.0])), np.diag([0.5, 0.5, 1.0]), atol=1e-12)
    assert_allclose(whitening_matrix([[2, -1], [-1, 2]], "pca"), [[6**-0.5, -(6**-0.5)], [2**-0.5, 2**-0.5]])


@given(seeds, widths, st.lists(st.integers(0, 200), max_size=4))
def test_weighted_moments_merge(seed, k, cuts):
    x, weights = data(seed, k), np.random.RandomState(seed).rand(200).round(1)
    edges = sorted({0, *cuts, 200})
    parts = [moments(x[a:b], weights[a:b]) for a, b in pairwise(edges)]
    for merged in (Moments.merged(parts), Moments.joined(parts).pooled()):
        assert float(merged.count) == pytest.approx(weights.sum())
        assert_allclose(merged.mean[0], np.average(x, 0, weights), atol=1e-10)
        assert_allclose(merged.covariance[0], np.cov(x.T, aweights=weights, bias=True), atol=1e-10)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_moments_survive_a_large_mean_in_low_precision(dtype):
    x = torch.tensor(data(0, 4, 5000) + (10_000 if dtype == torch.float32 else 50)).to(dtype)
    assert_allclose(Moments.of(x[None]).covariance[0], cov(x.double().numpy()), atol=1e-3)


@given(seeds, widths, st.floats(0.05, 0.95))
def test_the_barycentre_of_two_lies_on_their_geodesic(seed, k, share):
    x, y = data(seed, k), data(seed + 1, k)
    between = (1 - share) * x + share * moved(x, y, "optimal")
    centre = barycentre([moments(x), moments(y)], [1 - share, share])
    assert_allclose(centre.mean[0], between.mean(0), atol=1e-9)
    assert_allclose(centre.covariance[0], cov(between), atol=1e-5)


@pytest.mark.parametrize("method", ["zca", "optimal"])
def test_training_gets_true_gradients_through_the_cap(method):
    x, y = (torch.tensor(z)[None].requires_grad_() for z in (data(0, 3, 12) * [1, 0.05, 1], data(1, 3, 10)))
    cap = torch.tensor([8.0])
    assert torch.autograd.gradcheck(
        lambda a, b: transfer(Moments.of(a), Moments.of(b), method, max_gain=cap)(a), (x, y)
    )


def test_names_and_bad_input():
    s = cov(data(0, 3))
    assert whitening_matrix(s, "ZCA_cor").equal(whitening_matrix(s, "zca-std"))
    assert whitening_matrix(s, "Pca-Cor").equal(whitening_matrix(s, "pca_std"))
    for matrix, method, words in ((s, "svd", "zca, pca"), (s * np.nan, "zca", "NaN"), (s[:2], "zca", "square")):
        with pytest.raises(WCTError, match=words):
            whitening_matrix(matrix, method)

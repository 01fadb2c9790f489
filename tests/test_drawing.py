import pytest

from comfy_wct import brush


@pytest.mark.parametrize("medium", ["flat", "line"])
def test_medium_overrides_the_guess(medium, photo, painting):
    painted, drawn = (brush(photo, painting, medium=each) for each in ("paint", medium))
    assert (painted - drawn).abs().mean() > 0.04

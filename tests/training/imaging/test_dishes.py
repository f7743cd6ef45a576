import numpy as np
import pytest

from app.errors import InvalidInputError
from app.imaging.frames import CubeFiles
from training.imaging.dishes import write_dish

SMALL = {"lines": 20, "samples": 30}


def test_one_seed_gives_one_dish(tmp_path):
    first, again, other = (
        write_dish(tmp_path / name, {"corn": 1}, seed=seed, **SMALL)[0].with_suffix(".raw")
        for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert first.read_bytes() == again.read_bytes() != other.read_bytes()


def test_the_noise_is_the_stated_share_of_the_white_level(tmp_path):
    header, *_ = write_dish(tmp_path / "dish.hdr", {}, seed=0, noise=0.01, **SMALL)
    correction, bands = CubeFiles.find(header, None, None).open(), np.arange(512)
    stage = correction.read(slice(None), bands, correction.bridges(bands))[:, :, :4]
    assert (stage.mean(), stage.std()) == pytest.approx((0.04, 0.01), rel=0.05)
    assert correction.cube.simulated


@pytest.mark.parametrize(
    ("adulterants", "options", "cause"),
    [
        ({"rice": 1}, {}, "'rice' is not a simulated starch"),
        ({"lotus_root": 1}, {}, "the dish's own starch"),
        ({"corn": 60, "potato": 60}, {}, "0 to 100 percent"),
        ({"corn": np.nan}, {}, "0 to 100 percent"),
        ({}, {"lines": 10**6}, "pixels a side"),
        ({}, {"noise": 5}, "share of the white level"),
    ],
)
def test_an_impossible_dish_is_refused(tmp_path, adulterants, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        write_dish(tmp_path / "dish", adulterants, seed=0, **options)
    assert not list(tmp_path.iterdir())

"""Which pairs are compared, against a plain listing of them."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from processing import Method, analyse, compare
from processing.errors import InputError
from processing.evaluation.captures import Captures
from processing.evaluation.pairs import UNUSABLE, Pairs
from processing.samples import Sample
from rig.profile import SIMULATED_PROFILE
from rig.sim import Lens, render_view, simulated_eye


def sample(name, angle_deg=0, eye="left", **more):
    return Sample(
        name=name, subject=name[0], eye=eye, angle_deg=angle_deg, load=list, fingerprint=str, **more
    )


def named(samples, gallery=None, probes=None):
    captures, pairs = Captures.of(samples).paired(gallery or {}, probes or {})
    names = [each.name for each in captures.samples]
    return {(names[g], names[p]) for p in pairs.probes() for g in pairs.partners(p)}


@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.integers(0, 4)), min_size=1, max_size=9))
def test_each_pair_comes_once_and_none_from_one_burst(captures):
    in_gallery, in_probes, bursts = map(np.array, zip(*captures, strict=True))
    pairs = Pairs.between(in_gallery, in_probes, bursts, ["left"] * len(bursts), bursts.tolist())
    found = [(g, p) for p in pairs.probes() for g in pairs.partners(p).tolist()]
    allowed = [
        (g, p)
        for g, p in product(np.flatnonzero(in_gallery), np.flatnonzero(in_probes))
        if bursts[g] != bursts[p]
    ]
    assert set(found) <= set(allowed)
    assert set(map(frozenset, found)) == set(map(frozenset, allowed))
    assert len(set(map(frozenset, found))) == len(found) == len(pairs)


@pytest.mark.parametrize(("block", "batch"), [(1, 1), (2, 5), (100, 100)])
def test_scores_are_the_same_in_blocks_of_any_size(monkeypatch, block, batch):
    monkeypatch.setattr("processing.evaluation.pairs._GALLERY_AT_ONCE", block)
    monkeypatch.setattr("processing.evaluation.pairs._PAIRS_AT_ONCE", batch)
    lens = Lens.of(SIMULATED_PROFILE.with_cameras(width_px=480, height_px=360).cameras["moving"])
    views = (render_view(simulated_eye(f"s{n % 3}"), camera=lens, visit=n) for n in range(6))
    templates = [analyse(view.image, angle_deg=0).template for view in views]
    templates.insert(2, "no eye")
    numbers, bursts = np.arange(7), [0, 1, 2, 3, 3, 4, 5]
    pairs = Pairs.between(numbers != 5, numbers != 1, numbers, ["left"] * 7, bursts)
    steps = []
    rows = list(pairs.compared(templates, Method(), steps.append))
    assert sum(steps) == len(pairs)
    for probe, (row, _) in zip(pairs.probes(), rows, strict=True):
        for partner, score in zip(pairs.partners(probe), row, strict=True):
            if 2 in (probe, partner):
                assert np.isnan(score["distance"])
                assert score["doubt"] == UNUSABLE
            else:
                alone = compare(templates[partner], templates[probe])
                assert score["distance"] == pytest.approx(alone.distance)
                assert bool(score["doubt"]) == bool(alone.cause)


def test_gallery_and_probes_are_chosen_by_camera_angle_or_label():
    samples = [
        sample("a0", session="1", labels={"Lens": "none"}),
        sample("a0 lens", session="1", labels={"Lens": "Soft"}),
        sample("a30", 30, session="1", labels={"Lens": "soft"}),
        sample("a50", 49.2, session="1", table_deg=50),
        sample("a fixed", session="1", camera="fixed", table_deg=50),
    ]
    assert named(samples, {"angle": "+30°"}, {"angle": [50]}) == {("a30", "a50")}
    assert named(samples, {"camera": "fixed"}, {"angle": "30,p50"}) == {
        ("a fixed", "a30"),
        ("a fixed", "a50"),
    }
    # Two conditions at one stop are one burst until the user tells them apart.
    assert ("a0", "a0 lens") not in named(samples)
    assert named(samples, {"lens": "none"}, {"lens": "SOFT"}) == {("a0", "a0 lens"), ("a0", "a30")}
    with pytest.raises(InputError, match="lens=hard: the values are none, Soft"):
        named(samples, {"lens": "hard"})
    with pytest.raises(InputError, match="Choose from: Lens, angle"):
        named(samples, {}, {"glasses": "yes"})


def test_a_positive_angle_is_nasal_for_the_left_eye_only():
    views = [(30, "left"), (-30, "right"), (-30, "left"), (30, "right"), (0, "left")]
    sides = Captures.of([sample("a", *view) for view in views]).sides
    assert sides == ["nasal", "nasal", "temporal", "temporal", "frontal"]


def test_too_many_pairs_are_refused_without_listing_them():
    with pytest.raises(InputError, match="100,005,153 pairs; the limit is 100,000,000"):
        named([sample(str(number)) for number in range(14_143)])

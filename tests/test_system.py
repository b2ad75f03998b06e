"""The measurement model and its bounds, against geometry, finite differences and closed forms."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import xlab
from xlab.channels.noise import white_noise
from xlab.channels.polar import PolarGrid
from xlab.estimation.bound import jacobian

C = 299_792_458
systems = st.builds(
    xlab.System,
    antennas=st.sampled_from([24, 33, (4, 6), (9, 1)]),
    wavelength=st.sampled_from([0.003, 0.01]),
    spacing=st.sampled_from([0.3, 0.5, 1.5]),
    bandwidth=st.sampled_from([1e8, 5e9]),
    subcarriers=st.sampled_from([1, 2, 5]),
)


def some_paths(system, count=1, **more):
    scenario = {"paths": 2, "far_paths": 0, "distance": (0.3, 2), "sector": (-1, 1)} | more
    return xlab.Scenario(system=system, **scenario).draw_paths(count, 0)


@given(systems, st.floats(-1.5, 1.5), st.floats(-1.5, 1.5), st.floats(0.5, 100))
def test_a_response_follows_the_distance_to_each_antenna(system, angle, elevation, distance):
    (rows, columns), count = system.grid, system.subcarriers
    step = system.spacing * system.wavelength
    antennas = [  # down each column, then across
        [(column - (columns - 1) / 2) * step, 0, ((rows - 1) / 2 - row) * step]
        for column in range(columns)
        for row in range(rows)
    ]
    level = np.cos(elevation)
    source = distance * np.array([np.sin(angle) * level, np.cos(angle) * level, np.sin(elevation)])
    seconds = np.linalg.norm(source - antennas, axis=1) / C
    carrier = C / system.wavelength
    frequency = carrier + (np.arange(count) - (count - 1) / 2) * system.bandwidth / count
    expected = np.exp(-2j * np.pi * (frequency[:, None] * seconds - carrier * distance / C))
    h = xlab.Paths(angle, distance, 1, elevation, distance / C).channel(system)
    assert h.shape == (1, *system.channel_shape)
    assert np.allclose(h.reshape(count, -1), expected, atol=1e-4)


def test_a_wide_band_splits_a_beam_by_the_ratio_of_frequencies():
    system = xlab.System(512, 0.003, bandwidth=20e9, subcarriers=2)
    sines, power = xlab.beams(xlab.Paths(np.arcsin(0.5), np.inf, 1).channel(system)[0], 8)
    assert sines[power.argmax(1)] == approx(0.5 * (1 + np.array([-5e9, 5e9]) * 0.003 / C), abs=5e-4)


@given(systems)
def test_the_derivatives_are_those_of_finite_differences(system):
    paths = some_paths(system)
    geometry, gain = paths.geometry, paths.gain
    slopes = jacobian(system, geometry, gain)[0]
    for index, column in enumerate(system.visible):
        step = np.eye(4)[column] * [3e-4, 3e-4, 3e-3, 1e-3 / system.bandwidth][column]
        change = system.responses(geometry[0] + step) - system.responses(geometry[0] - step)
        expected = gain[0, :, None, None] * change / (2 * step[column])
        assert np.abs(slopes[:, 2 + index] - expected).max() < 0.01 * np.abs(expected).max()


@given(systems)
def test_the_polar_grid_peaks_at_a_plane_waves_direction_in_phase_across_the_band(system):
    grid = PolarGrid(system, np.zeros(1), 8)
    cell = np.array([len(grid.u) // 3])
    wave = system.responses(grid.geometry(np.zeros(1, int), cell))[0]
    assert grid.correlate(wave)[:, 0, cell[0]] == approx(system.elements, rel=0.02)


@pytest.mark.parametrize("weights", ["binary", "phase"])
def test_a_whitened_combiner_keeps_noise_white_and_its_first_pilots(weights):
    raw = xlab.combiner(16, 3, 4, weights=weights, whiten=False, seed=1)
    assert np.abs(raw) == approx(np.full((12, 16), 1 / 4))
    whitened = xlab.combiner(16, 5, 4, weights=weights, seed=1)
    for block, pilot in zip(np.split(whitened, 5), np.split(raw, 3), strict=False):
        cholesky = np.linalg.cholesky(pilot @ pilot.conj().T)
        assert np.allclose(block, np.linalg.solve(cholesky, pilot))


@pytest.mark.parametrize("matrix", [white_noise((5, 8), 0), white_noise((12, 8), 0).real])
def test_observing_is_a_times_h_plus_white_noise(matrix):
    system = xlab.System(8, bandwidth=1e8, subcarriers=3, combiner=matrix)
    h = white_noise((2000, 3, 8), 1)
    assert np.var(system.observe(h, 20, seed=2) - h @ matrix.T) == approx(0.01, rel=0.03)


def test_seeds_give_the_channels_that_the_first_release_gave():
    released = [(0.0955704 + 1.1485196j), (0.2804867 - 0.697493j)]
    assert xlab.hybrid_channel(2, seed=0)[1, [0, 255]] == approx(released, abs=1e-6)
    assert np.array_equal(
        xlab.hybrid_channel(2, seed=0), xlab.hybrid_channel(2, system=xlab.System(), seed=0)
    )


def test_a_scenario_keeps_to_its_sector_and_rician_factor():
    scenario = xlab.Scenario(system=xlab.System((4, 4)), sector=(0.2, 0.5), rician_db=10)
    paths = scenario.draw_paths(4000, 0)
    assert (paths.angle.min(), paths.angle.max()) == approx((0.2, 0.5), abs=1e-3)
    assert np.degrees(np.abs(paths.elevation).max()) == approx(30, abs=0.1)
    power = np.abs(paths.gain) ** 2
    assert power[:, -1] == approx(10 / 11)
    assert power[:, :-1].sum(1).mean() == approx(1 / 11, rel=0.03)
    assert paths.delay[:, 1:] == approx(paths.distance[:, 1:] / C)
    scaled = replace(scenario, unit_power=True).draw(5, 0)
    assert np.mean(np.abs(scaled) ** 2, 1) == approx(1, abs=1e-5)


def test_the_bound_is_half_a_noise_variance_for_each_parameter():
    paths = xlab.Scenario(paths=5, far_paths=2).draw_paths(50, 0)
    assert np.median(xlab.cramer_rao(paths, 256, 0.1)) == approx(0.05 * (4 * 3 + 3 * 2))
    system = xlab.System((8, 8), bandwidth=1e9, subcarriers=3)
    assert xlab.cramer_rao(some_paths(system), system, 0.1) == approx(0.05 * 6 * 2)
    shared = xlab.Scenario(paths=2, far_paths=0).draw_paths(3, 0, users=4)
    assert xlab.cramer_rao(shared, 256, 0.1) == approx(np.full((3, 4), 0.05 * 4 * 2))


def test_behind_a_combiner_the_bound_is_the_error_of_a_linearised_fit():
    system = xlab.System(32, combiner=xlab.combiner(32, 3, seed=0))
    paths = some_paths(system)
    gain, place = paths.gain[0], np.array([paths.angle[0], paths.distance[0]])

    def channel(change):  # real part, imaginary part, angle and distance of each path
        moved = place + change[2:]
        return xlab.Paths(*moved, gain + change[0] + 1j * change[1]).channel(system)[0]

    steps = np.eye(8).reshape(8, 4, 2) * np.array([1e-2, 1e-2, 1e-3, 1e-2])[:, None]
    slopes = np.array([channel(step) - channel(-step) for step in steps], complex)
    fit = np.linalg.pinv((slopes @ system.combiner.T).view(float).T)
    error = np.sum((slopes.view(float).T @ fit) ** 2) * 0.1 / 2
    assert xlab.cramer_rao(paths, system, 0.1) == approx(error, rel=0.02)
    assert np.isinf(xlab.cramer_rao(some_paths(system, paths=7), system, 0.1))  # 28 > 2 × 12


def test_the_position_bound_at_broadside_has_its_closed_form():
    """The phase is a·x + b·x², and each coefficient's variance is σ²/2 over Σ of its term²."""
    x = (np.arange(256) - 127.5) * 0.005
    wavenumber, distance = 2 * np.pi / 0.01, 20
    angle_var = 0.05 / (wavenumber**2 * np.sum(x**2))
    distance_var = 0.05 / ((wavenumber / (2 * distance**2)) ** 2 * 256 * np.var(x**2))
    paths = xlab.Paths([[0.0], [0.0]], [[distance], [np.inf]], [[1], [1]])
    near, far = xlab.position_bound(paths, 256, 0.1)[:, 0]
    assert near.diagonal() == approx([angle_var, distance_var], rel=0.01)
    assert far.diagonal() == approx([angle_var, np.inf], rel=0.01)


@pytest.mark.parametrize(
    ("system", "distance"), [(xlab.System(), 3), (xlab.System(), 20), (xlab.System((16, 24)), 0.3)]
)
def test_nomp_places_a_lone_user_as_well_as_the_bound_allows(system, distance):
    lone = {"paths": 1, "rician_db": 0, "distance": (distance, distance)}
    true = some_paths(system, 60 if system.features else 200, **lone)
    y = system.observe(true.channel(system), 10, seed=1)
    found = xlab.estimator("nomp", system=system).paths(y, 0.1)
    bound = xlab.position_bound(true, system, 0.1)[:, 0]
    for axis, name in enumerate(["angle", "distance", "elevation"][: bound.shape[1]]):
        error = (getattr(found, name) - getattr(true, name))[:, 0]
        assert 0.75 < np.sqrt(np.mean(error**2 / bound[:, axis, axis])) < 1.3, name


def test_a_generated_file_holds_its_system(run):
    run("generate hybrid -o a.npz --antennas 4x6 --pilots 2 --subcarriers 3 --bandwidth 1e9")
    data = np.load("a.npz")
    system = xlab.System(**json.loads(str(data["settings"]))["system"], combiner=data["combiner"])
    gain = data["path_amplitude"] * np.exp(1j * data["path_phase"])
    place = data["path_angle"], data["path_distance"]
    paths = xlab.Paths(*place, gain, data["path_elevation"], data["path_delay"])
    assert np.allclose(paths.channel(system), data["h"], atol=1e-5)
    assert np.var(data["y"] - data["h"] @ data["combiner"].T) == approx(0.1, rel=0.03)
    assert "--bandwidth must be" in run("generate hybrid -o b.npz --subcarriers 4", fails=True)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"antennas": (100, 100)}, "4096 in all"),
        ({"subcarriers": 4, "bandwidth": 100}, "bandwidth .* Hz"),
        ({"subcarriers": 2000, "bandwidth": 1e8}, "subcarriers .* 1024"),
        ({"antennas": 4096, "subcarriers": 128, "bandwidth": 1e8}, "262144"),
        ({"spacing": 0.005}, "wavelengths"),
        ({"combiner": np.ones((256, 128))}, "measurements × antennas"),
        ({"combiner": np.zeros((4, 256))}, "largest weight"),
    ],
)
def test_refusals(fields, message):
    with pytest.raises(xlab.InputError, match=message):
        xlab.System(**fields)

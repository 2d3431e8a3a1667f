"""What a crystal gives in flux and in runs, beyond its examples."""

import signal
from pathlib import Path

import numpy as np
import pytest
from program import EXAMPLES, assert_conserved, assert_near, assert_same, load, sets, wait_until
from pytest import approx
from scipy import integrate

CUBIC = EXAMPLES / "crystal-cubic.toml"
ROUGH = "sampling.tolerance=0.05"
SQUARE = ("walkers.cell=[1, 1]", "walkers.site.0.at=[0, 0]")

# Its diffusivities along x and y are exactly exp(-2/kT) and 9 exp(-3/kT), at any concentration.
PLANE = """\
[grid]
cells = [24]
length = [1.0]

[time]
end = 0.3
frames = 3
tolerance = 1e-4

[initial]
concentration = "1 + 0.5*cos(pi*x)"

[walkers]
model = "crystal"
cell = [1, 1.5]
sites = 2
site = [{ name = "A", at = [0, 0], energy = -1 }]
hop = [
  { between = ["A", "A"], within = 1.1, barrier = 2 },
  { between = ["A", "A"], within = 1.6, beyond = 1.1, barrier = 3, prefactor = 4 },
]
supercell = [4, 3]
"""


def flux(fw, case, concentration, *settings, axis="x"):
    words = ("--concentration", concentration, "--axis", axis, *sets(*settings))
    return fw.json("flux", case, *words)["results"]


def walkers(cell, places):
    """Two kinds of site with pair energies, in any cell and at any places."""
    deep, shallow = (np.asarray(one).tolist() for one in places)
    return (
        f"walkers={{model='crystal', cell={np.asarray(cell).tolist()},"
        f"site=[{{name='A', at={deep}, energy=-1}}, {{name='B', at={shallow}}}],"
        "pair=[{within=0.8, energy=0.4}],"
        "hop=[{between=['A', 'B'], within=0.9, barrier='1 + 0.2*near(1.2)'},"
        "{between=['A', 'A'], within=1.05}]}"
    )


@pytest.mark.unsanitized
def test_a_supercell_a_shifted_origin_and_a_rotation_give_the_same_physics(fw):
    cell = np.array([[1, 0], [0.2, 1.1]])
    places = np.array([[[0, 0]], [[0.45, 0.4]]])
    turn = np.array([[np.cos(0.7), np.sin(0.7)], [-np.sin(0.7), np.cos(0.7)]])
    doubled = np.concatenate([places * [0.5, 1], places * [0.5, 1] + [0.5, 0]], axis=1)

    def tensors(cell, places):
        setting = walkers(cell, places)
        rows = [flux(fw, CUBIC, "0,0.4", setting, "sampling.tolerance=0.03", axis=a) for a in "xy"]
        return [
            np.array(
                [[[row[i][f"diffusivity_{b}{end}"] for b in "xy"] for row in rows] for i in (0, 1)]
            )
            for end in ("", "_error")
        ]

    values, errors = tensors(cell, places)
    assert abs(values[0, 0, 1]) > 0.01 * values[0, 0, 0]
    for other_cell, other_places, back in [
        (cell * [[2], [1]], doubled, np.eye(2)),
        (cell, places + [0.83, -2.4], np.eye(2)),
        (cell @ turn, places, turn),
    ]:
        other, other_errors = tensors(other_cell, other_places)
        other = back @ other @ back.T
        assert other[0] == approx(values[0], rel=1e-8)
        assert abs(other[1] - values[1]).max() < 3 * np.hypot(
            errors[1].max(), other_errors[1].max()
        )


@pytest.mark.unsanitized
def test_an_ordered_state_is_measured(fw):
    """A plain simulation of every particle gives 0.232 ± 0.006."""
    (row,) = flux(fw, CUBIC, 0.5, "walkers.pair.0.energy=1.5", ROUGH)
    assert row["converged"] and row["thermodynamic_factor"] > 40
    assert row["chemical_potential"] == approx(4.5, abs=4 * row["chemical_potential_error"])
    assert row["mobility"] == approx(0.232, abs=3 * np.hypot(row["mobility_error"], 0.006))


@pytest.mark.unsanitized
def test_two_phases_give_no_number(fw):
    attraction = ("walkers.pair.0.energy=-1.2", ROUGH)
    done = fw("flux", CUBIC, "--concentration", "0.01,0.2", "--csv", *sets(*attraction))
    assert "no macroscopic law at c = 0.2" in done.stderr and "two phases coexist" in done.stderr
    dilute, mixed = (line.split(",") for line in done.stdout.splitlines()[1:])
    assert dilute[7] == "true" and mixed[3:8] == ["", "", "", "", "false"]
    device = ("grid={cells=[5], length=[1]}", "time.end=1", "initial.concentration=0.2")
    done = fw("run", CUBIC, "-o", "out.h5", *sets(*attraction, *device), status=1)
    assert "two phases coexist" in done.stderr


@pytest.mark.unsanitized
def test_particles_that_never_diffuse_give_no_number(fw):
    """B never hops, and takes so many sites that A has no path."""
    settings = ("walkers.hop.1.prefactor=0", "walkers.longest_window=64", *SQUARE, ROUGH)
    words = ("--concentration", "A=0.2", "--concentration", "B=0.6", *sets(*settings))
    done = fw("flux", EXAMPLES / "crystal-mixture.toml", *words)
    assert "no macroscopic law" in done.stderr and "not converged" in done.stdout


@pytest.mark.unsanitized
def test_a_run_keeps_to_its_own_side_of_two_phases(fw):
    """Its first nodes would reach into the gap."""
    device = ("grid={cells=[5], length=[1]}", "time.end=1", "initial.concentration='0.003*x'")
    result = fw.run(CUBIC, "walkers.pair.0.energy=-1.5", "sampling.tolerance=0.15", *device)
    nodes = result["closure/concentration"]
    assert len(nodes) >= 5 and 0.0027 <= nodes.max() < 0.02
    assert result["closure/diffusivity"][0] == approx(1)
    assert 0.5 < np.interp(0.003, nodes, result["closure/diffusivity"]) < 0.95


CHAIN = ("walkers.cell=[1, 3, 3]", "walkers.pair=[]")


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("share", "height", "across"), [(1e-2, 5, 0), (1e-4, 12, 0), (1e-3, 10, 1e-9)]
)
def test_rare_bottlenecks_in_channels_give_no_number(fw, share, height, across):
    barrier = f"uniform() < {share} ? {height} : 0"
    hops = (
        f"walkers.hop=[{{between=['A', 'A'], within=1.1, barrier='{barrier}'}},"
        f"{{between=['A', 'A'], beyond=2.5, within=3.01, prefactor={across}}}]"
    )
    done = fw("flux", CUBIC, "--concentration", 0, *sets(*CHAIN, hops, ROUGH))
    assert "channels" in done.stderr and "not converged" in done.stdout


@pytest.mark.unsanitized
def test_resistances_add_in_a_channel_with_mild_disorder(fw):
    (row,) = flux(fw, CUBIC, 0, *CHAIN, "walkers.hop.0.barrier='0.6*normal()'", ROUGH)
    assert row["converged"]
    assert row["diffusivity"] == approx(np.exp(-0.18), abs=3 * row["diffusivity_error"])


def test_a_flicker_that_neighbours_switch_off_is_not_slowed(fw):
    sites = "walkers.site=[{name='A', at=[[0, 0], [0.3, 0]]}]"
    hops = (
        "walkers.hop=[{between=['A', 'A'], within=0.35, prefactor=1e6,"
        "barrier='14*(near(1.3) > 0)'}, {between=['A', 'A'], beyond=0.35, within=0.75}]"
    )
    settings = sets("walkers.cell=[1, 1]", "walkers.pair=[]", sites, hops)
    done = fw("flux", CUBIC, "--concentration", 0.45, *settings)
    assert "far too fast" in done.stderr and "not converged" in done.stdout


@pytest.mark.unsanitized
def test_a_gas_is_not_taken_as_dilute_while_its_rare_meetings_make_the_hops(fw):
    settings = (*SQUARE, "walkers.pair=[]", "sampling.max_steps=1e6", ROUGH)
    for height, has_boxes in [(0.1, False), (8, True)]:
        barrier = f"walkers.hop.0.barrier='near(1.2) > 0 ? 0 : {height}'"
        (row,) = flux(fw, CUBIC, 2e-6, barrier, *settings)
        assert (row["converged"] and row["box_sites"] == 0) != has_boxes


def test_rates_that_underflow_give_no_number(fw):
    done = fw("flux", CUBIC, "--concentration", 0, "--set", "walkers.hop.0.barrier=850")
    assert "beyond the range of numbers" in done.stderr and "not converged" in done.stdout


def test_a_cap_on_the_steps_is_warned_of(fw):
    settings = ("walkers.pair.0.energy=0", "sampling.tolerance=1e-4", "sampling.max_steps=1e6")
    done = fw("flux", CUBIC, "--concentration", 0.5, *sets(*settings, *SQUARE))
    assert "max_steps" in done.stderr and "not converged" in done.stdout


def test_a_mixture_gives_every_combination_that_fits(fw):
    words = ("--concentration", "A=0.5,1", "--concentration", "B=0.5,0.7")
    (row,) = fw.json("flux", EXAMPLES / "crystal-mixture.toml", *words)["results"]
    assert (row["concentration_A"], row["concentration_B"]) == (0.5, 0.5)
    assert row["onsager_A_B"] == row["tracer_diffusivity_A"] == 0 and row["converged"]


def test_the_lattice_gas_has_a_chemical_potential_too(fw):
    gas = "walkers={model='lattice-gas', diffusivity=1, interaction=1, dimensions=1}"
    (row,) = flux(fw, CUBIC, 0.5, gas)
    assert row["chemical_potential"] == approx(1, abs=4 * row["chemical_potential_error"])
    assert row["thermodynamic_factor"] == approx(
        2 * np.exp(0.5), abs=4 * row["thermodynamic_factor_error"]
    )
    assert row["thermodynamic_factor_error"] < 0.04 and row["chemical_potential_error"] < 0.02
    result = fw.slab("walkers={model='lattice-gas', diffusivity=1}", "initial.concentration=x")
    shares = result["closure/concentration"][1:-1]
    assert result["closure/chemical_potential"][1:-1] == approx(np.log(shares / (1 - shares)))
    assert list(result["closure/chemical_potential"][[0, -1]]) == [-np.inf, np.inf]


def test_each_axis_has_its_own_diffusivity(fw):
    waves = 'initial.concentration="1 + 0.4*cos(pi*x) + 0.4*cos(pi*y)"'
    result = fw.run(fw.case(PLANE), "grid={cells=[16, 16], length=[1, 1]}", waves)
    decay = np.exp(
        -(np.pi**2) * result["time"][1:, None, None] * np.array([np.exp(-2), 9 * np.exp(-3)])
    )
    exact = (
        1
        + 0.4 * decay[..., :1] * np.cos(np.pi * result["x"])
        + 0.4 * decay[..., 1:] * np.cos(np.pi * result["y"])[:, None]
    )
    assert_near(result, "concentration", exact)
    assert set(result["closure/axis"]) == {0, 1}


def test_a_run_refuses_a_tensor_that_is_oblique_to_its_grid(fw):
    settings = sets("grid={cells=[4, 4], length=[1, 1]}", "walkers.cell=[[0.8, 0.6], [-0.9, 1.2]]")
    assert "off-diagonal" in fw("run", fw.case(PLANE), "-o", "out.h5", *settings, status=1).stderr


@pytest.mark.unsanitized
def test_kt_may_vary_in_time(fw):
    result = fw.run(fw.case(PLANE), 'walkers.kT="0.5 + 5*t"')
    ages = [
        integrate.quad(lambda t: np.exp(-2 / (0.5 + 5 * t)), 0, end)[0]
        for end in result["time"][1:]
    ]
    exact = 1 + 0.5 * np.exp(-(np.pi**2) * np.array(ages))[:, None] * np.cos(np.pi * result["x"])
    assert_near(result, "concentration", exact, most=0.002)
    assert result["closure/diffusivity"] == approx(np.exp(-2 / result["closure/kT"]))
    assert_conserved(result)


@pytest.mark.unsanitized
def test_an_activity_follows_the_isotherm_as_kt_jumps(fw):
    """An activity of 0.5 is a chemical potential of ln(0.25), on sites whose energy is -1."""
    settings = (
        'walkers.kT="t < 100 ? 1 : 2"',
        "time={times=[99, 200]}",
        "boundary.x_min={activity=0.5}",
    )
    result = fw.run(fw.case(PLANE), *settings)
    assert result["concentration_mean"][1:] == approx(2 / (1 + 4 * np.exp([-1, -0.5])), rel=1e-3)


def test_a_crystal_meets_another_material_at_equal_activity(fw):
    region = "region=[{where='x > 0.5', walkers={model='free', diffusivity=1}}]"
    settings = (
        region,
        "time={steady=true}",
        "boundary.x_max={value=0.5}",
        "sampling.coupling=tabulated",
    )
    field = fw.run(fw.case(PLANE), *settings)["concentration"][-1]
    assert field[[0, -1]] == approx([2 / (1 + 4 * np.exp(-1)), 0.5], rel=1e-4)


@pytest.mark.unsanitized
def test_a_run_with_layers_of_kt_resumes_to_the_same_bits(fw):
    settings = (
        'walkers.kT="0.5 + t/20"', "walkers.site.0.energy=0.3*normal()", "sampling.tolerance=0.1",
        "time={end=30, frames=300}", "initial.concentration=0", "boundary.x_min={flux=0.05}",
    )  # fmt: skip
    whole = fw.run(fw.case(PLANE), *settings)
    words = ("run", "case.toml", "-o", "cut.h5", *sets(*settings), "--checkpoint-every", 0)
    process = fw.start(*words)
    wait_until(lambda: list(Path().glob("cut.h5*checkpoint")))
    process.send_signal(signal.SIGTERM)
    assert process.wait() != 0
    fw(*words, "--resume")
    assert_same(whole, load("cut.h5"))

"""Crystals as people write them, what check says of them, and their mistakes."""

import random
from pathlib import Path

import pytest
from program import EXAMPLES, sets

CUBIC = EXAMPLES / "crystal-cubic.toml"
GARNET = EXAMPLES / "crystal-garnet.toml"
MIXTURE = EXAMPLES / "crystal-mixture.toml"
DEVICE = ("grid={cells=[4], length=[1]}", "time.end=1")

FROM_FILE = """\
[walkers]
model = "crystal"
structure = "sites.cif"
site = [{ name = "X1" }]
hop = [{ between = ["X1", "X1"], within = 1.8 }]
"""

# The diamond lattice with an edge of 4, whose lone particle has the diffusivity 4 * 3 / 6.
DIAMOND = """\
data_global
_publ_section_title
;
 Text with _cell_length_a and a 'quote
;
data_1
_cell_length_a 4.0000(3)
_cell_length_b 4.0000(3)
_cell_length_c 4.
_cell_angle_alpha 90
_cell_angle_beta 90.00
_cell_angle_gamma 90.
{symmetry}
loop_
_atom_site_label
_atom_site_type_symbol
_atom_site_fract_x
_atom_site_fract_y
_atom_site_fract_z
_atom_site_occupancy
X1 Li+ {x} {x} {x} 0.35(2)
Y1 Al3+ {x} {x} {x} 0.1
H1 H ? ? ? .
"""
OPERATIONS = "loop_\n_symmetry_equiv_pos_site_id\n_symmetry_equiv_pos_as_xyz\n" + "\n".join(
    f"1 '{sign}X+{a}, {b}{sign}y, {sign}z+{c}'"
    for sign in "+-"
    for a, b, c in [(0, 0, 0), ("1/2", 0.5, 0), (0, "1/2", "1/2"), (0.5, 0, "1/2")]
)


def report(fw, case, *settings):
    return fw("check", case, *sets(*settings)).stdout


def test_check_says_what_it_built(fw):
    text = report(fw, GARNET)
    for words in [
        "72 sites in a cell",
        "site T: 24 in a cell, each with 4 hops",
        "site O: 48 in a cell, each with 2 hops",
        "96 of length 1.991",
        "the range of rates is 0.04979 to 1",
        "connect along x yes, y yes, z yes",
    ]:
        assert words in text
    assert "0         0         0.289855" in report(fw, EXAMPLES / "crystal-hcp.toml")
    assert "x yes, y yes, z no, and form planes" in report(fw, CUBIC, "walkers.cell=[1, 1, 2]")
    assert "B: the lone particle" in report(fw, MIXTURE)


@pytest.mark.parametrize("name", ["mixture", "glass", "hcp", "garnet-layer", "desorption"])
def test_the_resolved_file_reads_back(fw, name):
    extra = ["walkers.site.0.energy={A='normal()', B=1}"] if name == "mixture" else []
    text = report(fw, EXAMPLES / f"crystal-{name}.toml", *extra, "sampling.tolerance=0.3")
    assert report(fw, fw.case(text)) == text


@pytest.mark.parametrize(
    ("symmetry", "x"),
    [
        ("_symmetry_space_group_name_H-M 'F d -3 m :2'", "0.1250(1)"),
        ("_symmetry_space_group_name_H-M 'F d -3 m Z'", 0.125),
        ("_space_group_name_H-M_alt 'F d -3 m S'", 0),
        ("_space_group_IT_number 227\n_space_group_IT_coordinate_system_code 2", 0.125),
        ("_space_group_name_H-M_alt Fd-3m\n_space_group_name_Hall '-F 4vw 2vw 3'", 0.125),
        ("_space_group.name_H-M_alt 'F d -3 m:1'", 0),
        ("_space_group_IT_number 227\n_space_group_IT_coordinate_system_code 2abc", 0.125),
        ("_SYMMETRY_SPACE_GROUP_NAME_H-M 'F d 3 m Z'", 0.125),
        (OPERATIONS, 0.125),
        ("_symmetry_space_group_name_H-M 'F d -3 m'\n" + OPERATIONS, 0.125),
    ],
)
def test_cif_files_as_databases_serve_them(fw, symmetry, x):
    text = DIAMOND.format(symmetry=symmetry, x=x)
    Path("sites.cif").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    done = fw("check", fw.case(FROM_FILE))
    assert "site X1: 8 in a cell, each with 4 hops" in done.stdout
    assert "#      2  0  0" in done.stdout and "occupancy of X1 is 0.35" in done.stdout
    assert "warning" not in done.stderr


def test_a_carriage_return_alone_ends_a_line(fw):
    text = "# A comment\n" + DIAMOND.format(symmetry=OPERATIONS, x=0.125)
    Path("sites.cif").write_bytes(text.replace("\n", "\r").encode())
    assert "site X1: 8 in a cell" in report(fw, fw.case(FROM_FILE))


def test_a_number_in_another_setting_is_refused(fw):
    symmetry = "_space_group_IT_number 62\n_space_group_IT_coordinate_system_code cab"
    Path("sites.cif").write_text(DIAMOND.format(symmetry=symmetry, x=0))
    assert 'in the setting "cab"' in fw("check", fw.case(FROM_FILE), status=2).stderr


@pytest.mark.parametrize(
    ("settings", "doubt"),
    [
        (["walkers.site=[{name='A', at=[0, 0, 0]}, {name='M', at=[0.5, 0.5, 0.5]}]"], "site M"),
        (["walkers.space_group='P -1'", "walkers.site.0.at=[0.01, 0, 0]"], "only 0.02 apart"),
        (["walkers.kT=300", "walkers.hop.0.barrier=0.3"], "kT is an energy"),
        (["walkers.cell=[2, 1, 1]"], "crosses the crystal along x"),
    ],
)
def test_likely_slips_are_warned_of(fw, settings, doubt):
    assert doubt in fw("flux", CUBIC, "--concentration", 0, *sets(*settings)).stderr


def test_an_origin_that_is_left_open_is_warned_of_and_can_be_chosen(fw):
    Path("sites.cif").write_text(DIAMOND.format(symmetry="_space_group_IT_number 227", x=0.125))
    assert "two choices of origin" in fw("check", fw.case(FROM_FILE)).stderr
    assert "X1: 8 in a cell" in report(fw, "case.toml", "walkers.space_group='227:2'")


@pytest.mark.parametrize(
    ("cell", "group", "place", "count"),
    [
        ([1, 1, 1.633, 90, 90, 120], "'P6_3/mmc'", [0.333, 0.667, 0.25], 2),
        ([1, 1, 1.633, 90, 90, 120], 194, [0.33333, 0.66667, 0.25], 2),
        ([1, 1, 2.449, 90, 90, 120], "'R -3 m'", [0, 0, 0], 3),
        ([1, 1, 1, 60, 60, 60], "'R -3 m'", [0, 0, 0], 1),
    ],
)
def test_close_packings_from_their_space_groups(fw, cell, group, place, count):
    settings = (
        f"walkers.cell={cell}",
        f"walkers.space_group={group}",
        f"walkers.site.0.at={place}",
    )
    assert f"site A: {count} in a cell, each with 12 hops" in report(fw, CUBIC, *settings)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("_cell_length_b 4.0000(3)", "", "no cell: _cell_length_b is missing"),
        ("_cell_", "_other_", "no cell"),
        ("_cell_length_c 4.", "_cell_length_c four", "positive lengths"),
        ("_cell_length_c 4.", "_cell_length_c 5", "does not have the symmetry of"),
        ("_cell_angle_alpha 90", "_cell_angle_alpha 'x", "in sites.cif: line"),
        ("X1 Li", "X2 Li", 'no label "X1"; known here: X2, Y1, H1'),
        ("X1 Li+ 0 0", "X1 Li+ ? 0", "no fractional coordinates"),
        ("F d -3 m:1", "Q 9", "unknown space group"),
        ("data_global", "data_0\n_cell_length_a 3", "it has 2 structures"),
        ("_space_group_name_H-M_alt", "_symmetry_equiv_pos_as_xyz", "cannot read the symmetry"),
        ("loop_", OPERATIONS.rpartition("\n")[0] + "\nloop_", "operations are incomplete"),
        ("loop_", OPERATIONS.replace("+X", "x*y") + "\nloop_", "whole multiples of x, y and z"),
    ],
)
def test_a_bad_cif_file(fw, old, new, cause):
    text = DIAMOND.format(symmetry="_space_group_name_H-M_alt 'F d -3 m:1'", x=0)
    Path("sites.cif").write_text(text.replace(old, new))
    assert cause in fw("check", fw.case(FROM_FILE), status=2).stderr


def test_a_damaged_cif_file_is_read_or_refused(fw):
    """Words are replaced or dropped at random, and the file may be cut short."""
    oddities = ["", "?", ".", "0", "-1", "1e308", "nan", "1/0", "x,y", "'", "loop_", "\n;", "180"]
    chance = random.Random(1)
    words = DIAMOND.format(symmetry=OPERATIONS, x=0.125).replace("\n", " \n").split(" ")
    case, statuses = fw.case(FROM_FILE), set()
    for _ in range(60):
        damaged = words[: chance.choice([None, None, None, chance.randrange(1, len(words))])]
        damaged[chance.randrange(len(damaged))] = chance.choice(oddities)
        Path("sites.cif").write_text(" ".join(damaged))
        process = fw.start("check", case)
        statuses.add(process.wait())
    assert statuses == {0, 2}


@pytest.mark.parametrize(
    ("case", "settings", "cause"),
    [
        (CUBIC, ["walkers.site.0.at=[[0, 0, 0], [1, 0, 0]]"], "a site A and a site A coincide"),
        (GARNET, ["walkers.site.1.at=[0, 0.25, 0.375]"], "a site O and a site T coincide"),
        (CUBIC, ["walkers.hop.0.within=0.9"], "the nearest distances are 1, 1.4142, 1.7321, 2"),
        (GARNET, ["walkers.hop.0.within=1e-10"], "between T and O; the nearest distances are 1.99"),
        (CUBIC, ["walkers.pair.0.within=0.5"], "finds no pair of sites; the nearest distances"),
        (CUBIC, ["walkers.hop.0.within=1e9"], "reaches across too many cells"),
        (CUBIC, ["walkers.hop.0.within=3"], "at most 64 hops"),
        (CUBIC, ["walkers.pair.0.within=5"], "may have at most 256"),
        (GARNET, ["walkers.space_group='I a -3 q'"], "unknown space group"),
        (GARNET, ["walkers.space_group=231"], "unknown space group"),
        (GARNET, ["walkers.space_group=194"], "does not have the symmetry of P 63/m m c"),
        (GARNET, [f"walkers.site.1.at={[[0.01 * i, 0.2, 0.33] for i in range(12)]}"], "1024 sites"),
        (CUBIC, ["walkers.cell=[[1, 0, 0], [0, 1, 0], [1, 1, 0]]"], "the cell is singular"),
        (CUBIC, ["walkers.cell=[1, 0, 1]"], "the cell is singular"),
        (CUBIC, ["walkers.cell=[1]"], "two or three edges"),
        (CUBIC, ["walkers.cell=[1, 1]"], "a place needs 2 fractions"),
        (GARNET, ["walkers.hop.0.between=['T', 'o']"], 'no site "o"; did you mean O?'),
        (MIXTURE, ["walkers.hop.0.species='C'"], 'no species "C"'),
        (MIXTURE, ["walkers.species=['A', 'B', 'C', 'D', 'E']"], "at most 4 names"),
        (MIXTURE, ["walkers.hop.0.barrier='near(2)'"], "near takes a name"),
        (MIXTURE, ["walkers.hop.0.barrier='A*near(B, 2)'"], "may stand only in near()"),
        (MIXTURE, ["walkers.hop.0.barrier='near(A, 3)*near(B, 3)'"], "combinations of values"),
        (CUBIC, ["walkers.hop.0.barrier='near(0.6)'"], "near() finds no site"),
        (CUBIC, ["walkers.site.0.energy='near(2)'"], "unknown function near"),
        (CUBIC, ["walkers.site.0.energy='x'"], "only kT may vary"),
        (CUBIC, ["walkers.site.0.energy='log(normal())'"], "is not a number for some"),
        (CUBIC, ["walkers.kT=4e-21"], "give walkers.kT in the unit of the energies"),
        (CUBIC, ["walkers.hop.0.prefactor=0"], "nothing can move"),
        (CUBIC, ["walkers.hop.0.barier=1"], "did you mean barrier?"),
        (CUBIC, ["walkers.hop={within=1}"], "each headed [[walkers.hop]]"),
        (CUBIC, ["walkers.diffusivity=1"], "a crystal's hops give its diffusivity"),
        (CUBIC, ["walkers.supercell=[2, 2, 2]"], "must be wider than"),
        (CUBIC, ["walkers.supercell=[4, 4, 1e30]"], "from 1 to 128"),
        (CUBIC, ["walkers.supercell=[4, 4, 4.5]"], "whole"),
        (CUBIC, ["walkers.supercell=[128, 128, 128]"], "sites that a box"),
        (CUBIC, ["walkers.model=free"], "which is for crystal"),
        (CUBIC, [*DEVICE, "walkers.kT='1 - 2*t'"], "must stay positive"),
        (CUBIC, [*DEVICE, "sampling.coupling=concurrent"], 'set it to "tabulated"'),
        (CUBIC, [*DEVICE, "walkers.cell=[2, 1, 1]"], "no path of hops crosses the crystal"),
        (MIXTURE, DEVICE, "a run takes a crystal with one species"),
    ],
)
def test_a_mistake_is_named(fw, case, settings, cause):
    assert cause in fw("check", case, *sets(*settings), status=2).stderr


@pytest.mark.parametrize(
    ("case", "concentrations", "cause"),
    [
        (MIXTURE, "0.4", "give it once for each species"),
        (MIXTURE, "A=0.4", "A=... and B=..."),
        (MIXTURE, "A=0.4 b=0.1", "did you mean B?"),
        (MIXTURE, "A=0.6 B=0.6", "adds up to more than walkers.sites"),
        (MIXTURE, "A=-1 B=0.6", "is negative"),
        (CUBIC, "A=0.4", "give numbers alone"),
        (CUBIC, "0.4 0.5", "given twice"),
    ],
)
def test_concentrations_that_do_not_suit_the_species(fw, case, concentrations, cause):
    words = [word for one in concentrations.split() for word in ("--concentration", one)]
    assert cause in fw("flux", case, *words, status=2).stderr

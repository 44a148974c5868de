"""All that a release offered is still there. Additions are fine."""

import pytest

from keras_transformer.training import load_config
from tests.releases import surface
from tests.releases.stored import every_release, read

OF_SPEED_ALONE = {"translation.parallel_batches"}  # Its default changes no answer.


@every_release
def test_every_name_is_importable_and_takes_the_same_calls(release):
    faults = []
    for path, before in read(release, "surface")["names"].items():
        try:
            faults += [
                f"{path}: {f}" for f in surface.signature_faults(before, surface.look_up(path))
            ]
        except (ImportError, AttributeError) as error:
            faults.append(f"{path}: {error}")
    faults = [
        fault for fault in faults if ": parallel_batches=1 is now parallel_batches=" not in fault
    ]
    assert not faults, "\n".join(faults)


@every_release
def test_a_bare_import_offers_and_registers_the_same(release):
    before = read(release, "surface")["bare_import"]
    now = surface.after_bare_import(before["attributes"])
    assert now["attributes"] == before["attributes"]
    assert set(now["registered"]) >= set(before["registered"])


@every_release
def test_every_flag_is_taken_as_before(release):
    before, now = read(release, "surface")["flags"], surface.flags()
    assert {flag: now.get(flag) for flag in before} == before
    commands = {flag.split()[0] for flag in before}
    added = [flag for flag in now.keys() - before.keys() if flag.split()[0] in commands]
    assert not [flag for flag in added if now[flag]["required"]]


@every_release
def test_every_setting_keeps_its_default_and_its_choices(release):
    now = surface.settings()
    for key, before in read(release, "surface")["settings"].items():
        assert now[key]["default"] == before["default"] or key in OF_SPEED_ALONE, key
        assert set(now[key]["choices"]) >= set(before["choices"]), key


@every_release
def test_every_recipe_loads(release):
    for name in read(release, "surface")["recipes"]:
        assert load_config(name).format_version


@pytest.mark.parametrize(
    ("now", "breaks"),
    [
        ("a b=1 * c=2 **options", False),
        ("a b=1 * d=3 c=2 **others", False),
        ("a=0 b=1 c=2 **options", False),
        ("b=1 a * c=2 **options", True),
        ("z b=1 * c=2 **options", True),
        ("a * b=1 c=2 **options", True),
        ("a b=5 * c=2 **options", True),
        ("a b * c=2 **options", True),
        ("a b=1 **options", True),
        ("a b=1 * c=2 d **options", True),
        ("a b=1 * c=2", True),
    ],
)
def test_only_additions_to_a_signature_pass(now, breaks):
    before = ["a", "b=1", "*", "c=2", "**options"]
    assert bool(surface.signature_faults(before, now.split())) == breaks

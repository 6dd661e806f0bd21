import sys
from importlib.metadata import entry_points

import pytest

from evomlp import InputError, Optimizer
from evomlp.references import describe, resolve, split_list
from evomlp.registry import Registry
from support import HILL, install_plugin, write

HYBRID = "hybrid[first=pso[population=20,inertia=0.5],second=adam,share=0.25]"


@pytest.fixture
def registry_with(monkeypatch, tmp_path):
    def build(source):
        install_plugin("site", "aaa_plugin", source)
        install_plugin("site", "zzz_plugin", HILL.replace('"hill"', '"sound"'))
        monkeypatch.syspath_prepend(tmp_path / "site")
        return Registry(entry_points(group="evomlp"))

    yield build
    for name in ("aaa_plugin", "zzz_plugin"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("import evomlp", "import no_such_module", "no_such_module"),
        ("import evomlp", "raise SystemExit(3)", "SystemExit"),
        ("EVOMLP_API = 1", "EVOMLP_API = 2", "interface 2"),
        ("EVOMLP_API = 1", "", "must declare EVOMLP_API"),
        ("def evomlp_optimizers", "def evomlp_optimisers", "evomlp_optimisers"),
        ("@evomlp.hookimpl", "", "provides nothing"),
        ("def run", "def solve", "does not define run"),
        (": HillClimber}", ": HillClimber()}", "must be a subclass"),
        ('"hill"', '"gwo"', "evomlp has that name"),
    ],
)
def test_a_faulty_plugin_is_named_and_stops_nothing(registry_with, old, new, cause):
    registry = registry_with(HILL.replace(old, new))
    (warning,) = registry.warnings
    assert "aaa_plugin" in warning
    assert cause in warning
    assert registry.find("gwo", Optimizer).__module__ == "evomlp_baselines.gwo"
    assert registry.tables[Optimizer]["sound"].distribution == "zzz_plugin"


def test_a_list_is_not_split_at_the_commas_between_options():
    assert split_list(f"gwo, {HYBRID},de") == ["gwo", HYBRID, "de"]


def test_options_nest_on_the_command_line():
    hybrid = resolve(Optimizer, HYBRID)
    assert hybrid.first.population == 20
    assert hybrid.first.inertia == 0.5
    assert hybrid.share == 0.25
    assert hybrid.uses_gradient


def test_a_description_holds_nested_defaults_and_resolves_to_the_same_optimizer():
    hybrid = resolve(Optimizer, HYBRID)
    assert describe(hybrid)["first"]["c1"] == 1.49618
    assert resolve(Optimizer, describe(hybrid)) == hybrid


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("pso[populaton=3]", "unknown key 'populaton'. Did you mean 'population'"),
        ("de[population=3]", "population: .*greater than or equal to 4"),
        ("pso[population=3", "closing ]"),
        ("pso[3]", "option=value"),
        ("missing.py:Mine", "cannot read"),
        ("my.py:Hillclimer", "Did you mean 'HillClimber'"),
        ("my.py", r"my\.py:Name"),
        ("my:HillClimber", r"as file\.py:Class"),
        ("my.py:EVOMLP_API", "must be a subclass"),
        ("untyped.py:HillClimber", "An option needs a type"),
        ("with_init.py:HillClimber", "self.size cannot be set: declare an option"),
        ("bad.py:Mine", "does not import: SyntaxError"),
        ("hybrid[first=" * 30 + "pso" + "]" * 30, "nested more than"),
    ],
)
def test_a_bad_reference_names_its_cause(reference, message):
    write("my.py", HILL)
    write("bad.py", "def (")
    write("untyped.py", HILL.replace("step: float", "step"))
    write("with_init.py", HILL.replace("step: float = 1.0", "def __init__(self): self.size = 3"))
    with pytest.raises(InputError, match=message):
        resolve(Optimizer, reference)

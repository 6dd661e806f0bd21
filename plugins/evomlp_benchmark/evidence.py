"""All that a benchmark found out about one optimizer."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from evomlp import Optimizer, Results
from evomlp.testing.verdicts import CheckVerdict
from evomlp_benchmark import specs
from evomlp_functions.audit import Audit, audit_of
from evomlp_report import rivals
from evomlp_report.analysis import Analysis
from evomlp_report.document import Verdict

TITLES = {
    specs.CEC: "CEC 2022",
    specs.CLASSIC: "the shifted classic functions",
    specs.DESIGNS: "the designs",
    specs.NETWORKS: "the networks",
    specs.ABLATION: "the ablation",
    specs.SENSITIVITY: "the sensitivity study",
}
"""What a sentence calls each study but the audit."""
Tally = Counter[Verdict | None]


@dataclass(frozen=True)
class Evidence:
    """A benchmark's results.

    Attributes:
        optimizer: The one that was benchmarked.
        checks: How each check ended.
        results: Of each study, by its name.
        is_quick: Whether this was the quick form.
        edited: The names of the studies whose specs the user has changed.
    """

    optimizer: Optimizer
    checks: Sequence[CheckVerdict]
    results: Mapping[str, Results]
    is_quick: bool
    edited: Sequence[str] = ()

    @property
    def label(self) -> str:
        """What the page calls the optimizer."""
        return specs.label_of(self.optimizer)

    @cached_property
    def analyses(self) -> dict[str, Analysis]:
        """Of every study but the audit."""
        return {name: Analysis(self.results[name]) for name in self.results if name in TITLES}

    @property
    def comparisons(self) -> dict[str, Analysis]:
        """Of the studies in which it meets rivals, and not variants of itself."""
        variants = (specs.ABLATION, specs.SENSITIVITY)
        return {name: each for name, each in self.analyses.items() if name not in variants}

    @cached_property
    def audit(self) -> Audit | None:
        """What the audit found, or None if any of its runs failed."""
        results = self.results[specs.AUDIT]
        return None if results.failures else audit_of(results)


def tallies_by_rival(analysis: Analysis) -> dict[str, Tally]:
    """Counts on how many problems the proposed optimizer is better or worse than each other."""
    tallies: dict[str, Tally] = {}
    for problem in analysis.problems:
        for rival, verdict in rivals.verdicts(problem.score).items():
            tallies.setdefault(rival, Counter())[verdict] += 1
    return tallies

"""What every benchmark has in common: contestants, stored results, and the rules for a lead."""

import json
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote

from benches.clock import Clock

CACHE = Path(__file__).parent / ".cache"
OURS = "margrave"
# margrave under other conditions. These are compared with margrave, and are not its peers.
ONE_THREAD, AVX2, OTHER_BUILD = VARIANTS = ("one thread", "AVX2", "other build")

Array = Any  # A NumPy array or a CSR matrix.
# One contestant's seconds at each task and the figures of its check, or why it has none.
Result = dict[str, Any]
Results = dict[str, Result]


class Unsupported(Exception):
    """The library does not offer what the case asks for."""


@dataclass(frozen=True)
class Case:
    """A job that margrave and its peers each do. A subclass says how it is timed and checked."""

    tasks: ClassVar[tuple[str, ...]] = ("fit",)
    name: str
    _: KW_ONLY
    # Contestants that would take many minutes.
    skip: tuple[str, ...] = ()

    @property
    def batch(self) -> str:
        """A contestant does all the cases of a batch in one process."""
        return self.name

    def peers(self) -> list[str]:
        raise NotImplementedError

    def prepare(self) -> None:
        """Does the work that the contestants share, before any of them starts."""

    def measure(self, who: str, clock: Clock) -> Result:
        """Times one contestant. The figures that this returns are stored with the clock's times."""
        raise NotImplementedError

    def mistake(self, who: str, results: Results) -> str | None:
        """What is wrong with a contestant's answer, if anything."""
        return None

    def remark(self, result: Result) -> str:
        """The figures of the check, for a table."""
        return ""

    def meets_target(self, task: str, ours: Result, theirs: Result) -> bool:
        return ours[task] <= theirs[task]

    def fault(self, who: str, results: Results) -> str | None:
        """Why a contestant's times do not count, if they do not."""
        result = results[who]
        return result.get("absent") or result.get("failed") or self.mistake(who, results)

    def fastest_peer(self, task: str, results: Results) -> str | None:
        timed = [who for who in self.peers() if task in results.get(who, {})]
        counted = [who for who in timed if not self.fault(who, results)]
        return min(counted, key=lambda who: results[who][task], default=None)

    def lead(self, task: str, results: Results) -> float | None:
        """The fastest peer's time divided by ours."""
        peer = self.fastest_peer(task, results)
        if not peer or OURS not in results or self.fault(OURS, results):
            return None
        return results[peer][task] / results[OURS][task]

    def results(self) -> Results:
        """Every contestant's latest result."""
        paths = {who: self.result_file(who) for who in (OURS, *self.peers(), *VARIANTS)}
        return {who: json.loads(path.read_text()) for who, path in paths.items() if path.exists()}

    def save(self, who: str, result: Result) -> None:
        (path := self.result_file(who)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result))

    def result_file(self, who: str) -> Path:
        return CACHE / "timings" / who / f"{quote(self.name, ' ,=()')}.json"

"""Everything that users call, on a small and a large input, beside what they would run instead."""

from collections.abc import Iterator
from typing import NamedTuple

from benches.sweep import files, growth, images, pca, programs, svm
from benches.sweep.entry import Entry, Input

PROGRAMS, GROWTH = "Programs", "Growth"
TOPICS: dict[str, list[Entry]] = {
    "Functions": svm.FUNCTIONS,
    "Estimators": svm.ESTIMATORS,
    "svmutil": svm.SVMUTIL,
    "PCA": pca.ENTRIES,
    "Files": files.ENTRIES,
    "Images": images.ENTRIES,
    PROGRAMS: programs.ENTRIES,
    GROWTH: growth.ENTRIES,
}


class Row(NamedTuple):
    topic: str
    entry: Entry
    input: Input

    @property
    def name(self) -> str:
        return f"{self.topic}: {self.entry.name.replace('`', '')}: {self.input.name}"

    def task(self, size: str) -> str:
        return f"{self.name}: {size}"


def rows() -> Iterator[Row]:
    for topic, entries in TOPICS.items():
        yield from (Row(topic, entry, input) for entry in entries for input in entry.inputs)

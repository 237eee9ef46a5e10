"""The sweep: everything that users call, beside what they would run instead."""

from benches.case import Case
from benches.sweep import files, growth, images, pca, programs, svm
from benches.sweep.row import Row

_ENTRIES = {
    "Functions": svm.FUNCTIONS,
    "Estimators": svm.ESTIMATORS,
    "svmutil": svm.SVMUTIL,
    "PCA": pca.ENTRIES,
    "Files": files.ENTRIES,
    "Images": images.ENTRIES,
    "Programs": programs.ENTRIES,
    "Growth": growth.ENTRIES,
}
TOPICS = {
    topic: [
        Row(f"{topic}: {entry.name}: {input.name}".rstrip(": "), entry, input, topic != "Programs")
        for entry in entries
        for input in entry.inputs
    ]
    for topic, entries in _ENTRIES.items()
}
# In this order, each input is made only once.
_ROWS = sorted((row for rows in TOPICS.values() for row in rows), key=lambda row: row.input.name)
CASES: dict[str, Case] = {row.name: row for row in _ROWS}


def describe_inputs() -> list[dict[str, str]]:
    return [
        {"Input": input.name, "What": input.description}
        | {size.title(): " x ".join(f"{n:,}" for n in shape) for size, shape in input.sizes.items()}
        for input in dict.fromkeys(row.input for row in _ROWS)
        if input.description
    ]

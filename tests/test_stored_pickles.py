"""Every object that an earlier release pickled still loads, and behaves as it did then."""

import pickle
import pickletools
from pathlib import Path

import pytest

import margrave
from margrave._moved import MOVED
from stored import GROUPS, plain

pytestmark = pytest.mark.usefixtures("in_scratch")
FILES = sorted(Path(__file__).parent.glob("fixtures/pickles-*/*.pickle"))
RECORDS = [
    pytest.param(file.stem, name, *record, id=f"{file.parent.name}/{file.stem}/{name}")
    for file in FILES
    for name, record in pickle.loads(file.read_bytes()).items()
]


def assert_matches(found, recorded, where):
    """A later release may add entries to a dictionary, and may round differently."""
    if isinstance(recorded, dict):
        for key, item in recorded.items():
            assert_matches(found[key], item, f"{where}[{key!r}]")
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), where
        for place, item in enumerate(recorded):
            assert_matches(found[place], item, f"{where}[{place}]")
    elif isinstance(recorded, float):
        assert found == pytest.approx(recorded, rel=1e-9, abs=1e-9, nan_ok=True), where
    else:
        assert found == recorded, where


def test_every_group_has_a_file():
    assert {file.stem for file in FILES} == set(GROUPS)


@pytest.mark.parametrize(("group", "name", "content", "recorded"), RECORDS)
def test_it_behaves_as_recorded(group, name, content, recorded):
    _, observe = GROUPS[group]
    loaded = pickle.loads(content)
    again = pickle.loads(pickle.dumps(loaded))
    for value in (loaded, again):
        assert_matches(plain(observe(name, value)), recorded, name)


@pytest.mark.parametrize("old", MOVED)
def test_an_old_name_is_found_by_a_new_process(old, run_python):
    module, _, name = old.rpartition(".")
    run_python(f"import pickle; assert callable(pickle.loads(b'c{module}\\n{name}\\n.'))")


def test_only_moved_names_are_found():
    with pytest.raises(ModuleNotFoundError):
        pickle.loads(b"cmargrave._images.absent\nReader\n.")
    with pytest.raises(AttributeError):
        pickle.loads(b"cmargrave._images.reading\nAbsent\n.")


@pytest.mark.parametrize(
    "name", ["Evaluation", "PCAResult", "PrincipalComponents", "Recognition", "Recognizer"]
)
def test_a_public_class_is_pickled_under_its_public_name(name):
    steps = pickletools.genops(pickle.dumps(getattr(margrave, name)))
    assert [word for _, word, _ in steps if isinstance(word, str)] == ["margrave", name]

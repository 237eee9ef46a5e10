"""The examples in the README and the manual run and print what they say, and the links lead on.

A page's examples run in order, in one empty folder. A comment on a line of its own, or after a
`print`, is a line of output, in which `...` stands for anything.
"""

import re
import shlex
from pathlib import Path

import pytest
from matplotlib import pyplot

from manual import PAGES, blocks, prose, sections
from programs import command, run

# These need a cluster and the ORL faces, so test_dask.py and test_image_walks.py run them.
RUN_ELSEWHERE = {"Clusters", "A walk through faces"}
PROGRAMS = {"margrave", "svm-train", "svm-predict", "svm-scale"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_shell(code):
    """Runs our own commands, and leaves out others such as pip."""
    for line in re.split(r"\n|&&", code):
        words = shlex.split(line, comments=True)
        if words and words[0] in PROGRAMS:
            words, target = (words[:-2], words[-1]) if ">" in words else (words, None)
            result = run([*command(words[0]), *words[1:]])
            assert result.stderr == "", line
            if target:
                Path(target).write_text(result.stdout, encoding="utf-8")
            else:
                print(result.stdout)


@each_page
@pytest.mark.usefixtures("in_scratch")
def test_examples(page, capsys, request):
    pyplot.switch_backend("agg")
    request.addfinalizer(lambda: pyplot.close("all"))
    names = {}
    text = "".join(text for title, text in sections(page).items() if title not in RUN_ELSEWHERE)
    for language, code in blocks(text):
        assert language in ("python", "sh", "text"), code
        if language == "text":
            continue
        if language == "python":
            exec(code, names)
        else:
            run_shell(code)
        output = capsys.readouterr().out
        for stated in re.findall(r"^(?:print\(.*  )?# (.*)", code, re.MULTILINE):
            pattern = ".*".join(map(re.escape, stated.split("...")))
            assert re.search(f"^{pattern}$", output, re.MULTILINE), f"{stated!r} is not in {output}"


def anchors(page):
    """GitHub's name for each heading."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def links(page):
    """The file and the anchor of each link within the repository."""
    for link in re.findall(r"\]\((?!https://)(.*?)\)", prose(page)):
        name, _, anchor = link.partition("#")
        yield page.parent / name if name else page, anchor


@each_page
def test_links(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no #{anchor}"


def test_the_readme_leads_to_every_page():
    readme, *manual = PAGES
    assert set(manual) <= {target for target, _ in links(readme)}


def test_the_sections_run_elsewhere_exist():
    assert {title for page in PAGES for title in sections(page)} >= RUN_ELSEWHERE

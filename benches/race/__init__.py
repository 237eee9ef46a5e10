"""The race: margrave beside the fastest libraries, on public data sets."""

from benches.case import AVX2, ONE_THREAD, Case
from benches.race import data
from benches.race.data import arrays, in_unit_range, split, text, with_test_file
from benches.race.grid import GridCase
from benches.race.pca import PcaCase, SixOutputsCase
from benches.race.svm import LinearCase, SvmCase

_SLOW = ("LIBSVM", "scikit-learn")
_MATRICES = {
    "digits": lambda: data.digits()[0],
    "mnist": lambda: data.mnist()[0],
    "lfw": lambda: arrays("lfw_people")[0][:966],
    "orl": lambda: arrays("orl_faces")[0],
    "covtype": lambda: arrays("covtype_binary")[0],
}


def _powers(first: int, last: int) -> tuple[float, ...]:
    return tuple(2.0**exponent for exponent in range(first, last + 1, 2))


TITLES = {
    "svm": "Support vector machines",
    "linear": "Linear SVMs",
    "linear-other": "Linear SVMs on other data",
    "pca": "PCA: components and scores",
    "six": "PCA: all six outputs",
    "grid": "Grid search",
    "large": "Large problems",
    "unseen": "Other data",
}
GROUPS: dict[str, list[Case]] = {
    "svm": [
        SvmCase("heart", lambda: with_test_file("heart_scale", "heart_scale")),
        SvmCase("digits-linear", lambda: data.reduced(data.digits()), "-t 0 -c 1.5"),
        SvmCase("mnist-10k", lambda: data.mnist(10_000), "-c 10 -g 0.02"),
        SvmCase("mnist-pca-60k", lambda: data.reduced(data.mnist()), "-c 10 -g 0.03", ()),
        SvmCase("adult", data.adult, "-c 8 -g 0.03125"),
        SvmCase("adult-linear", data.adult, "-t 0 -c 1", _SLOW),
        SvmCase("adult-nu", data.adult, "-s 1 -n 0.4 -g 0.03125"),
        SvmCase("web", data.web, "-c 10 -g 0.05"),
        SvmCase("ijcnn1", data.ijcnn1, "-c 32 -g 2"),
        SvmCase("ijcnn1-one-class", data.ijcnn1, "-s 2 -n 0.1 -g 2", ()),
        SvmCase("covtype-40k", lambda: data.covtype(40_000), "-c 32 -g 8", _SLOW),
        SvmCase("letter", lambda: with_test_file("letter.scale"), "-c 16 -g 4"),
        SvmCase("usps-poly", data.usps, "-t 1 -d 3 -r 1 -c 10 -g 0.00390625", ()),
        SvmCase("usps-probability", data.usps, "-b 1 -c 10 -g 0.0078125", ()),
        SvmCase("news-linear", data.news, "-t 0 -c 4"),
        SvmCase("news-rbf", data.news, "-c 8 -g 0.5"),
        SvmCase("cadata-svr", data.cadata, "-s 3 -c 10 -g 0.5 -p 0.1", _SLOW),
        SvmCase("cpusmall-nu-svr", data.cpusmall, "-s 4 -c 10 -g 0.1 -n 0.5", _SLOW),
    ],
    "linear": [
        LinearCase("linear-adult", data.adult),
        LinearCase("linear-ijcnn1", data.ijcnn1),
        LinearCase("linear-web", data.web),
        LinearCase("linear-news", lambda: data.news(13_000, None)),
        LinearCase("linear-flights", data.late_flights),
        LinearCase("linear-parity", data.parity),
        LinearCase("linear-covtype", lambda: data.covtype(500_000)),
    ],
    "linear-other": [
        LinearCase("linear-letter", lambda: with_test_file("letter.scale")),
        LinearCase("linear-splice", lambda: with_test_file("splice")),
        LinearCase("linear-svmguide1-raw", lambda: with_test_file("svmguide1")),
        LinearCase("linear-covtype-raw", lambda: split(arrays("covtype_binary"), 10_000, 20_000)),
        LinearCase("linear-cadata-svr", data.cadata, "-t 0 -s 3"),
        LinearCase("linear-flights-svr", data.flight_delays, "-t 0 -s 3"),
        LinearCase("linear-cpusmall-raw-svr", lambda: split(text("cpusmall"), 6000), "-t 0 -s 3"),
    ],
    "pca": [
        PcaCase("pca-digits-all", _MATRICES["digits"]),
        PcaCase("pca-mnist", _MATRICES["mnist"], 87),
        PcaCase("pca-lfw", _MATRICES["lfw"], 150),
        PcaCase("pca-orl", _MATRICES["orl"], 399, skip=("oneDAL",)),
        PcaCase("pca-covtype", _MATRICES["covtype"], 10),
    ],
    "six": [SixOutputsCase(f"six-{name}", make) for name, make in _MATRICES.items()],
    "grid": [
        GridCase(
            "lfw-grid",
            data.eigenfaces,
            (1e3, 5e3, 1e4, 5e4, 1e5),
            (1e-4, 5e-4, 1e-3, 5e-3, 0.01, 0.1),
            "balanced",
        ),
        GridCase("dna-grid", lambda: with_test_file("dna.scale"), _powers(-5, 15), _powers(-15, 3)),
    ],
    "large": [
        SvmCase("mnist-60k", data.mnist, "-c 10 -g 0.02", skip=(*_SLOW, "oneDAL")),
        SvmCase(
            "covtype-400k",
            lambda: data.covtype(400_000),
            "-c 1 -g 1",
            skip=(*_SLOW, "oneDAL", "AOCL-DA", ONE_THREAD, AVX2),
        ),
    ],
    # These had little or no part in tuning.
    "unseen": [
        SvmCase(
            "sector",
            lambda: with_test_file("sector.scale", "sector.t.scale", sparse=True),
            "-t 0 -c 10",
            skip=_SLOW,
        ),
        SvmCase(
            "covtype-7",
            lambda: split(in_unit_range(text("covtype_50k")), 20_000, 10_000),
            "-c 10 -g 4",
        ),
        SvmCase("satimage", lambda: split(text("satimage.scale"), 3500), "-c 8 -g 1"),
        SvmCase("splice", lambda: with_test_file("splice"), "-c 4 -g 0.01"),
        SvmCase(
            "abalone-svr", lambda: split(text("abalone_scale"), 3500), "-s 3 -c 32 -g 0.5 -p 0.5"
        ),
        SvmCase("mushrooms", lambda: split(text("mushrooms"), 6000), "-c 4 -g 0.05"),
    ],
}
CASES = {case.name: case for cases in GROUPS.values() for case in cases}

"""`Recognizer`: preprocessing, PCA and a classifier behind one object."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from margrave import _core
from margrave._arrays import Floats, as_threads
from margrave._images import storage
from margrave._images.evaluation import Evaluation, Recognition
from margrave._images.learning import Gallery, Knowledge, Machine, as_rows, in_order, learn
from margrave._images.pixels import Levels
from margrave._images.reading import ImagesLike, Label, Reader, Source, labelled_sources, sources_of
from margrave._images.scales import require_scale
from margrave._images.settings import Settings
from margrave._text import printable

if TYPE_CHECKING:
    from _typeshed import StrPath

    from margrave._model import Model
    from margrave._pca import PrincipalComponents
    from margrave._search import SearchResult

# Pixels that `recognize` holds at a time, however many images it is given.
_BATCH_PIXELS = 2**26


class Recognizer:
    """Learns to tell images apart by their principal components.

    Wherever images are asked for, give a file, a folder, an array, a Pillow image, a list of
    those, or a stack of shape (images, height, width).

    Args:
        size: The width and height to resize to. Without it, all images must be of one size.
        binarize: Pixels brighter than this fraction of white become white, and the rest black.
        energy: The percentage of the variance that the components must hold; 90 by default.
        components: The number of components, in place of `energy`.
        whiten: Whether to give all components the same variance.
        classifier: "svm", or "nearest" for the class of the nearest training image.
        svm: Options as for `svmtrain`. By default, C and gamma of an RBF kernel are searched.
        balanced: Whether all classes weigh the same, however many images they have.
        probability: Whether to give each answer's probability. It changes no answer.
        max_distance: For "nearest", the distance beyond which an image is unknown.
        threads: The default is every core that the process may use.
        progress: Whether long steps show a bar on a terminal or in a notebook.
    """

    __module__ = "margrave"

    def __init__(
        self,
        *,
        size: tuple[int, int] | None = None,
        binarize: float | None = None,
        energy: float | None = None,
        components: int | None = None,
        whiten: bool = False,
        classifier: Literal["svm", "nearest"] = "svm",
        svm: str | None = None,
        balanced: bool = False,
        probability: bool = False,
        max_distance: float | None = None,
        threads: int | None = None,
        progress: bool = True,
    ) -> None:
        settings = Settings(
            size, binarize, energy, components, whiten, classifier, svm, balanced, probability,
            max_distance,
        )  # fmt: skip
        self._reader = Reader(settings, as_threads(threads), progress)
        self._learnt: Knowledge | None = None

    def fit(self, images: ImagesLike, labels: Iterable[Label] | None = None) -> Self:
        """Learn from images and their labels, or from a folder with a subfolder for each class."""
        self._learnt = learn(self._reader, *labelled_sources(images, labels))
        return self

    def recognize(
        self, images: ImagesLike, *, max_distance: float | None = None
    ) -> list[Recognition]:
        """The answer for each image. `max_distance` replaces the recogniser's own."""
        limit, sources = self._limit(max_distance), self._sources(images)
        reader, answers = replace(self._reader, show_progress=False), []
        # A hundred batches keep a bar moving, but each must be large enough for threads.
        step = max(1, min(_BATCH_PIXELS // self.mean.size, max(256, len(sources) // 100)))
        with self._reader.reporting("Recognising") as report:
            for start in range(0, len(sources), step):
                batch = sources[start : start + step]
                answers += self._answers(batch, self._read(batch, reader), limit)
                if report:
                    report(len(answers) / len(sources))
        return answers

    def predict(self, images: ImagesLike) -> NDArray[Any]:
        """The class of each image, or None where it is unknown."""
        return np.array([answer.label for answer in self.recognize(images)])

    def evaluate(
        self,
        images: ImagesLike,
        labels: Iterable[Label] | None = None,
        *,
        max_distance: float | None = None,
    ) -> Evaluation:
        """Recognise images that are labelled as for `fit`, and score the answers.

        With a maximum distance, the right answer for a class that was never learnt is unknown.
        """
        limit = self._limit(max_distance)
        sources, given = labelled_sources(images, labels, self.shape[1])
        # A folder named 3 holds the class 3.
        known = {str(label): label for label in self.classes}
        others = () if limit is not None else in_order(x for x in given if str(x) not in known)
        if others:
            names = ", ".join(map(repr, others[:5])) + ", ..." * (len(others) > 5)
            warnings.warn(f"images of classes never learnt count as wrong: {names}", stacklevel=2)
        truth = [known.get(str(label), label if others else None) for label in given]
        stack = self._read(sources)
        with self._reader.reporting("Recognising", measured=False):
            answers = self._answers(sources, stack, limit)
        unknown = () if limit is None else (None,)
        return Evaluation((*self.classes, *others, *unknown), truth, answers, stack)

    def prepare(self, images: ImagesLike) -> Levels:
        """The images as the recogniser sees them: a stack of grey levels from 0 to 1."""
        return self._read(self._sources(images))

    def transform(self, images: ImagesLike) -> Floats:
        """What the classifier sees: a row of scores on the components for each image."""
        return self._scores(self.prepare(images))

    def report(self, path: StrPath, sample: Evaluation | ImagesLike | None = None) -> None:
        """Write one HTML page of pictures, including those of `sample`. It needs matplotlib."""
        from margrave._images.report import page

        with self._reader.reporting("Drawing the report", measured=False):
            _core.write_file(path, page(self, sample))

    def save(self, path: StrPath) -> None:
        """Write everything to one file. If that fails, an earlier file stays whole."""
        storage.save(path, self.settings, self._knowledge)

    @classmethod
    def load(cls, path: StrPath, *, threads: int | None = None, progress: bool = True) -> Self:
        """Read a file that `save` or `margrave fit` wrote. No code in it is ever run."""
        settings, knowledge = storage.load(path, as_threads(threads))
        recognizer = cls(**asdict(settings), threads=threads, progress=progress)
        recognizer._learnt = knowledge
        return recognizer

    @property
    def settings(self) -> Settings:
        """The keywords that shape the answers, as attributes."""
        return self._reader.settings

    @property
    def classes(self) -> tuple[Label, ...]:
        return self._knowledge.classes

    @property
    def shape(self) -> tuple[int, ...]:
        """The height and width of a prepared image."""
        return self._knowledge.shape

    @property
    def pca(self) -> PrincipalComponents:
        """The mean, projection and variances, for images flattened row by row."""
        return self._knowledge.pca

    @property
    def mean(self) -> Floats:
        """The mean image."""
        return self.pca.mu.reshape(self.shape)

    @property
    def components(self) -> Floats:
        """The components as a stack of images."""
        return self.pca.coeff.T.reshape(-1, *self.shape)

    @property
    def model(self) -> Model | None:
        """The SVM. It takes the rows of `transform`, and its labels are places in `classes`."""
        classifier = self._knowledge.classifier
        return classifier.model if isinstance(classifier, Machine) else None

    @property
    def search(self) -> SearchResult | None:
        """The search that chose C and gamma, if there was one."""
        classifier = self._knowledge.classifier
        return classifier.search if isinstance(classifier, Machine) else None

    def __repr__(self) -> str:
        facts = "; ".join(self._describe()) if self._learnt else "not fitted"
        return f"<margrave.Recognizer: {facts}>"

    def _describe(self) -> list[str]:
        """A line each on the images, the components and the classifier."""
        (height, width), count, settings = self.shape, self.pca.coeff.shape[1], self.settings
        lines = [
            f"{self._knowledge.count} images of {width}x{height} pixels in {len(self.classes)} "
            f"class{'es' * (len(self.classes) > 1)}",
            f"{count}{' whitened' * settings.whiten} component{'s' * (count > 1)} with "
            f"{self.pca.explained[:count].sum():.1f}% of the variance",
        ]
        if settings.binarize is not None:
            lines[0] += f", binarized at {settings.binarize:.4g}"
        if self.model is None:
            limit = settings.max_distance
            within = "" if limit is None else f" within {limit:g}"
            return [*lines, f"Nearest training image{within}"]
        options = settings.svm or "its defaults"
        if search := self.search:
            score = f"{search.scoring.replace('_', ' ')} {search.best_score:.4g}%"
            options = f"-c {search.best_C:g} -g {search.best_gamma:.4g} (cross-validated {score})"
        return [*lines, f"SVM of {self.model.totalSV} support vectors with {printable(options)}"]

    @property
    def _knowledge(self) -> Knowledge:
        if self._learnt is None:
            raise ValueError("the recogniser has learnt nothing yet; call fit, or Recognizer.load")
        return self._learnt

    def _limit(self, max_distance: float | None) -> float | None:
        if max_distance is None:
            return self.settings.max_distance
        return replace(self.settings, max_distance=max_distance).max_distance

    def _sources(self, images: ImagesLike) -> list[Source]:
        return sources_of(images, self.shape[1])

    def _read(self, sources: list[Source], reader: Reader | None = None) -> Levels:
        stack, peaks = (reader or self._reader).read(sources, self.shape)
        if training := self._knowledge.peaks:
            require_scale([source.name for source in sources], peaks, training)
        return stack

    def _scores(self, stack: Levels) -> Floats:
        return self.pca.transform(as_rows(stack), self.settings.whiten)

    def _nearest(self, gallery: Gallery, stack: Levels) -> tuple[NDArray[np.intp], Floats]:
        return _core.nearest_rows(gallery.scores, self._scores(stack), self._reader.threads)

    def _answers(
        self, sources: list[Source], stack: Levels, limit: float | None
    ) -> list[Recognition]:
        classes, classifier = self.classes, self._knowledge.classifier
        answers = []
        if isinstance(classifier, Gallery):
            for source, row, far in zip(sources, *self._nearest(classifier, stack), strict=True):
                label = classes[classifier.classes[row]] if limit is None or far <= limit else None
                match = classifier.names[row]
                answers.append(Recognition(source.name, label, distance=float(far), match=match))
            return answers
        model, scores, threads = classifier.model, self._scores(stack), self._reader.threads
        # The vote decides, since probabilities fitted to a few images a class are nearly flat.
        places = model._predict(scores, None, threads)[0]
        chances = [None] * len(places)
        if model._core.has_probabilities:
            chances = model._predict(scores, True, threads)[1][
                places[:, None] == model.Label
            ].tolist()
        for source, place, chance in zip(sources, places, chances, strict=True):
            answers.append(Recognition(source.name, classes[int(place)], chance))
        return answers

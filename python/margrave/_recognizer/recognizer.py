"""`Recognizer`: reading, PCA and a classifier behind one object."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from margrave import _core
from margrave._arrays import Floats, as_threads
from margrave._io.compression import StrPath
from margrave._recognizer import storage
from margrave._recognizer.base import BaseRecognizer
from margrave._recognizer.evaluation import Evaluation, Recognition
from margrave._recognizer.learning import Gallery, learn, sorted_labels
from margrave._recognizer.pixels import Levels
from margrave._recognizer.reading import (
    ImagesLike,
    Label,
    Reader,
    Source,
    labelled_sources,
    sources_of,
)
from margrave._recognizer.settings import Settings

# The most pixels that `recognize` holds at a time, however many images it is given.
_BATCH_PIXELS = 2**26


class Recognizer(BaseRecognizer):
    """Classify images by their principal components.

    Images are made grey and projected on the principal components of the training images. An SVM,
    or the nearest training image, then gives the class.

    Wherever a method takes `images`, give a file, a folder, an array, a Pillow image, a list of
    those, or a stack of shape (n_images, height, width) or (n_images, height, width, channels).

    Parameters
    ----------
    size : (int, int), optional
        The width and height to resize to. Without it, all images must have one size.
    binarize : float, optional
        Pixels brighter than this fraction of white become white, and the rest black.
    energy : float, optional
        The percentage of the variance that the components must explain; 90 by default.
    components : int, optional
        The number of components, in place of `energy`.
    whiten : bool, default=False
        Whether to scale all components to the same variance.
    classifier : {"svm", "nearest"}, default="svm"
        With "nearest", an image gets the class of the nearest training image.
    svm : str, optional
        Options as for `svmtrain`. By default, cross-validation chooses an RBF kernel's C and gamma.
    balanced : bool, default=False
        Whether all classes weigh the same in the SVM, however many images they have.
    probability : bool, default=False
        Whether the SVM gives each answer's probability. That changes no answer.
    max_distance : float, optional
        With "nearest", an image farther than this from every training image is unknown.
    threads : int, optional
        The number of threads. The default is every core that the process may use.
    progress : bool, default=True
        Whether long steps show a bar on a terminal or in a notebook.

    Attributes
    ----------
    settings : object
        The parameters, except `threads` and `progress`, as attributes.
    classes : tuple of str or int
        The labels, in natural order.
    shape : (int, int)
        The height and width of an image after resizing.
    mean : ndarray of shape (height, width)
        The mean training image.
    components : ndarray of shape (n_components, height, width)
        The principal components as images.
    pca : PrincipalComponents
        The same components, for images flattened row by row.
    model : Model or None
        The SVM. It takes the rows of `transform`, and its labels are indices into `classes`.
    search : SearchResult or None
        The grid search that chose C and gamma.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from margrave import Recognizer
    >>> digits = load_digits()
    >>> images, labels = digits.images / 16, digits.target
    >>> recognizer = Recognizer().fit(images[::2], labels[::2])
    >>> recognizer.predict(images[[1, 3, 7]])
    array([1, 3, 7])
    >>> recognizer.evaluate(images[1::2], labels[1::2]).accuracy > 97
    True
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

    def fit(self, images: ImagesLike, labels: Iterable[Label] | None = None) -> Self:
        """Find the principal components, and train the classifier.

        Parameters
        ----------
        images : images
            The training images. Without `labels`, a folder with a subfolder for each class.
        labels : iterable of str or int, optional
            The class of each image.

        Returns
        -------
        self : Recognizer
        """
        self._learnt = learn(self._reader, *labelled_sources(images, labels))
        return self

    def recognize(
        self, images: ImagesLike, *, max_distance: float | None = None
    ) -> list[Recognition]:
        """Classify images, giving each answer's probability or nearest training image too.

        Parameters
        ----------
        images : images
            The images to classify, which may be more than fit in memory.
        max_distance : float, optional
            Replaces the recogniser's own for this call.

        Returns
        -------
        answers : list of Recognition
        """
        limit, sources = self._max_distance(max_distance), sources_of(images, self.shape[1])
        quiet_reader, answers = replace(self._reader, show_progress=False), []
        # A hundred batches keep the bar moving, but each must be large enough for threads.
        step = max(1, min(_BATCH_PIXELS // self.mean.size, max(256, len(sources) // 100)))
        with self._reader.reporting("Recognising") as report:
            for start in range(0, len(sources), step):
                batch = sources[start : start + step]
                answers += self._answers(batch, self._read(batch, quiet_reader), limit)
                if report:
                    report(len(answers) / len(sources))
        return answers

    def predict(self, images: ImagesLike) -> NDArray[Any]:
        """Classify images.

        Parameters
        ----------
        images : images
            The images to classify.

        Returns
        -------
        labels : ndarray of shape (n_images,)
            The class of each image, or None where it is unknown.
        """
        return np.array([answer.label for answer in self.recognize(images)])

    def evaluate(
        self,
        images: ImagesLike,
        labels: Iterable[Label] | None = None,
        *,
        max_distance: float | None = None,
    ) -> Evaluation:
        """Classify labelled images, and score the answers.

        Parameters
        ----------
        images : images
            The test images. Without `labels`, a folder with a subfolder for each class.
        labels : iterable of str or int, optional
            The true class of each image. Images of a class that was never learnt count as wrong.
            With a maximum distance, they count as right if the answer is unknown.
        max_distance : float, optional
            Replaces the recogniser's own for this call.

        Returns
        -------
        evaluation : Evaluation
        """
        limit = self._max_distance(max_distance)
        sources, given = labelled_sources(images, labels, self.shape[1])
        # Labels are compared as text, because a folder named 3 holds the class 3.
        known = {str(label): label for label in self.classes}
        new = () if limit is not None else sorted_labels(x for x in given if str(x) not in known)
        if new:
            names = ", ".join(map(repr, new[:5])) + ", ..." * (len(new) > 5)
            warnings.warn(f"images of classes never learnt count as wrong: {names}", stacklevel=2)
        truth = [known.get(str(label), label if new else None) for label in given]
        stack = self._read(sources)
        with self._reader.reporting("Recognising", measured=False):
            answers = self._answers(sources, stack, limit)
        unknown = () if limit is None else (None,)
        return Evaluation((*self.classes, *new, *unknown), truth, answers, stack)

    def prepare(self, images: ImagesLike) -> Levels:
        """Make images grey, then resize and binarize them as in training.

        Parameters
        ----------
        images : images
            The images to read.

        Returns
        -------
        levels : ndarray of float32, of shape (n_images, height, width)
            Grey levels from 0 for black to 1 for white.
        """
        return self._read(sources_of(images, self.shape[1]))

    def transform(self, images: ImagesLike) -> Floats:
        """Project images on the principal components.

        Parameters
        ----------
        images : images
            The images to project.

        Returns
        -------
        scores : ndarray of shape (n_images, n_components)
            The rows that the classifier gets.
        """
        return self._scores(self.prepare(images))

    def report(self, path: StrPath, sample: Evaluation | ImagesLike | None = None) -> None:
        """Write a self-contained HTML page of pictures. It needs matplotlib.

        Parameters
        ----------
        path : path-like
            The file to write.
        sample : Evaluation or images, optional
            Images to show before and after projection. An evaluation adds its scores and mistakes.
        """
        from margrave._recognizer.report import page  # It imports matplotlib, which is optional.

        with self._reader.reporting("Drawing the report", measured=False):
            _core.write_file(path, page(self, sample))

    def save(self, path: StrPath) -> None:
        """Write the fitted recogniser to one file.

        Parameters
        ----------
        path : path-like
            The file, which usually ends in .mgv. If writing fails, an earlier file stays whole.
        """
        storage.save(path, self.settings, self._fitted)

    @classmethod
    def load(cls, path: StrPath, *, threads: int | None = None, progress: bool = True) -> Self:
        """Read a recogniser from a file. Loading runs no code from the file.

        Parameters
        ----------
        path : path-like
            A file that `save` or `margrave fit` wrote.
        threads : int, optional
            As for `Recognizer`.
        progress : bool, default=True
            As for `Recognizer`.

        Returns
        -------
        recognizer : Recognizer
        """
        settings, fitted = storage.load(path, as_threads(threads))
        recognizer = cls(**asdict(settings), threads=threads, progress=progress)
        recognizer._learnt = fitted
        return recognizer

    def __repr__(self) -> str:
        facts = "; ".join(self._describe()) if self._learnt else "not fitted"
        return f"<margrave.Recognizer: {facts}>"

    def _max_distance(self, given: float | None) -> float | None:
        settings = self.settings if given is None else replace(self.settings, max_distance=given)
        return settings.max_distance

    def _answers(
        self, sources: list[Source], stack: Levels, limit: float | None
    ) -> list[Recognition]:
        classes, classifier = self.classes, self._fitted.classifier
        if isinstance(classifier, Gallery):
            answers, nearest = [], self._nearest(classifier, stack)
            rows, distances = nearest["rows"], nearest["distances"]
            for source, row, distance in zip(sources, rows, distances, strict=True):
                known = limit is None or distance <= limit
                label, match = classes[classifier.classes[row]], classifier.names[row]
                answers.append(
                    Recognition(source.name, label if known else None, None, float(distance), match)
                )
            return answers
        model, scores, threads = classifier.model, self._scores(stack), self._reader.threads
        # The SVM's vote decides, because probabilities fitted to few images are nearly uniform.
        indices = model._predict(scores, None, threads).labels
        probabilities = [None] * len(indices)
        if model._core.has_probabilities:
            table = model._predict(scores, "probabilities", threads).values
            probabilities = table[indices[:, None] == model.Label].tolist()
        return [
            Recognition(source.name, classes[int(index)], probability)
            for source, index, probability in zip(sources, indices, probabilities, strict=True)
        ]

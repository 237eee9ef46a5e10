"""The parts of a fitted recogniser.

The pictures draw these parts, and `Recognizer.report` calls the pictures. Keeping the parts in a
base class lets the imports run one way.
"""

from __future__ import annotations

from margrave import _core
from margrave._arrays import Floats
from margrave._pca import PrincipalComponents
from margrave._recognizer.learning import Fitted, Gallery, TrainedSVM, flattened
from margrave._recognizer.pixels import Levels
from margrave._recognizer.reading import Label, Reader, Source
from margrave._recognizer.scales import require_scale
from margrave._recognizer.settings import Settings
from margrave._search import SearchResult
from margrave._svm.model import Model
from margrave._text import printable


class BaseRecognizer:
    # Stored pickles hold these two names.
    _reader: Reader
    _learnt: Fitted | None = None

    @property
    def settings(self) -> Settings:
        """The parameters, except `threads` and `progress`, as attributes."""
        return self._reader.settings

    @property
    def classes(self) -> tuple[Label, ...]:
        """The labels, in natural order."""
        return self._fitted.classes

    @property
    def shape(self) -> tuple[int, ...]:
        """The height and width of an image after resizing."""
        return self._fitted.shape

    @property
    def pca(self) -> PrincipalComponents:
        """The principal components of the training images, flattened row by row."""
        return self._fitted.pca

    @property
    def mean(self) -> Floats:
        """The mean training image."""
        return self.pca.mu.reshape(self.shape)

    @property
    def components(self) -> Floats:
        """The principal components as a stack of images."""
        return self.pca.coeff.T.reshape(-1, *self.shape)

    @property
    def model(self) -> Model | None:
        """The SVM. It takes the rows of `transform`, and its labels are indices into `classes`."""
        classifier = self._fitted.classifier
        return classifier.model if isinstance(classifier, TrainedSVM) else None

    @property
    def search(self) -> SearchResult | None:
        """The grid search that chose C and gamma, if there was one."""
        classifier = self._fitted.classifier
        return classifier.search if isinstance(classifier, TrainedSVM) else None

    @property
    def _fitted(self) -> Fitted:
        if self._learnt is None:
            raise ValueError("the recogniser has learnt nothing yet; call fit, or Recognizer.load")
        return self._learnt

    def _read(self, sources: list[Source], reader: Reader | None = None) -> Levels:
        """Reads images, which must match the training images in size and scale."""
        stack, peaks = (reader or self._reader).read(sources, self.shape)
        if training := self._fitted.peaks:
            require_scale([source.name for source in sources], peaks, training)
        return stack

    def _scores(self, stack: Levels) -> Floats:
        return self.pca.transform(flattened(stack), self.settings.whiten)

    def _nearest(self, gallery: Gallery, stack: Levels) -> _core._Neighbours:
        """For each image, the index of the nearest one in the gallery, and its distance."""
        return _core.nearest_rows(gallery.scores, self._scores(stack), self._reader.threads)

    def _describe(self) -> list[str]:
        """A line each on the images, the components and the classifier."""
        (height, width), count, settings = self.shape, self.pca.coeff.shape[1], self.settings
        lines = [
            f"{self._fitted.count} images of {width}x{height} pixels in {len(self.classes)} "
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

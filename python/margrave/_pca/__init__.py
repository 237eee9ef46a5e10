"""Principal component analysis with the call and the outputs of MATLAB's `pca`."""

# Pickles from 0.1.0 look for the two result classes here.
from margrave._pca.function import pca
from margrave._pca.moments import Moments
from margrave._pca.results import PCAResult, PrincipalComponents

__all__ = ["Moments", "PCAResult", "PrincipalComponents", "pca"]

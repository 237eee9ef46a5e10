"""The image recogniser.

Images pass through `folders`, `reading`, `decoding`, `pixels` and `scales` to become grey levels.
`learning` fits PCA and a classifier to them, and `storage` saves the result. `base` holds a fitted
recogniser's parts, which `charts`, `sheets` and `report` draw. `recognizer` is the public class.
"""

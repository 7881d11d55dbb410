"""Failures whose message tells the user what to do."""


class ModelError(Exception):
    """Base of this package's errors."""


class BundleError(ModelError):
    """A bundle is missing, damaged or of an unknown format."""


class ExportError(ModelError):
    """Weights could not be read, or their graphs disagree with PyTorch."""


class CalibrationError(ModelError):
    """The labelled sequences do not suffice for a threshold or a projection."""


class TrainingError(ModelError):
    """A run cannot start or go on."""


class EvaluationError(ModelError):
    """The sequences do not suit the protocol."""

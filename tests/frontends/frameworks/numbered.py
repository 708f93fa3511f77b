"""A dataset whose samples are their own numbers."""

from feedline import fn


def numbers(count, **options):
    """Return int32 samples of shape [1], from a reader named "Reader"."""
    files = [__file__] * count
    return fn.readers.file(files=files, labels=list(range(count)), name="Reader", **options)[1]


def flat(array):
    return array.reshape(-1).tolist()

"""The names of the sound files that we decode."""

_BY_KERNELS = "wav", "flac"
_BY_LIBSNDFILE = (
    "ogg",
    "oga",
    "opus",
    "mp3",
    "aif",
    "aiff",
    "aifc",
    "au",
    "caf",
    "rf64",
    "w64",
    "sph",
)
_BY_FFMPEG = "m4a", "m4b", "aac", "webm", "weba", "mka", "wma", "amr"

EXTENSIONS = _BY_KERNELS + _BY_LIBSNDFILE + _BY_FFMPEG

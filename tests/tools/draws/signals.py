"""Sound and spectra."""

import numpy as np
from conformance.casekit import DECIBEL, FLOAT, LEVEL, SINC, Batch

from draws.dice import TENSORS, Takes, beside, draw, dtype_of, peak_of, rank_of

SIGNALS = Takes(("1",), ("float32",), least=1)  # DALI refuses empty ones


@draw("spectrogram", SIGNALS)
def spectrogram(d, x):
    centred = d.chance(0.7)
    length = d.pick(d.int(1, 70), 2 ** d.int(1, 9), 400)
    length = length if centred else min(length, d.least_volume)
    options = d.some(
        nfft=d.pick(length + d.int(0, 40), 2 ** length.bit_length()),
        power=d.pick(1, 2),
        reflect_padding=d.chance(),
        layout=d.pick("ft", "tf"),
        window_fn=d.real(0, 1, length),
    )
    window = {"window_length": length, "window_step": d.int(1 + length // 8, 2 * length)}
    return d.call(x, **window, center_windows=centred, **options, tol=FLOAT)


@draw("power_spectrum", Takes(("1", "2", "3"), ("float32",), least=1))
def power_spectrum(d, x):
    longest = max(shape[-1] for shape in d.shapes)
    nfft = d.pick(None, longest + d.int(0, 9), 2 ** longest.bit_length())
    return d.call(x, nfft=nfft, **d.some(power=d.pick(1, 2), axis=rank_of(x) - 1), tol=FLOAT)


def spectra(d):
    layout, bins = d.pick("ft", "ft", "tf", "Cft", ""), d.pick(d.int(2, 70), 129, 257)
    shapes = [[bins if a == "f" else d.int(1, 9) for a in layout or "ft"] for _ in range(d.count)]
    return Batch(tuple(np.float32(d.random.uniform(0, 4, shape) ** 3) for shape in shapes), layout)


@draw("mel_filter_bank", spectra)
def mel_filter_bank(d, x):
    rate = d.pick(8000.0, 16000.0, 22050.0, 44100.0)
    options = d.some(
        nfilter=d.int(1, 80),
        freq_low=d.real(0, 900),
        freq_high=d.real(1000, rate / 2),
        mel_formula=d.pick("slaney", "htk"),
        normalize=d.chance(),
    )
    return d.call(x, sample_rate=rate, **options, tol=FLOAT)


@draw("mfcc", Takes(("ft", "tf", "2", "3"), ("float32",), least=2, uniform=True))
@draw("mfcc", spectra)
def mfcc(d, x):
    axis, dct_type = max(x.layout.find("f"), 0), d.int(1, 4)
    options = d.some(n_mfcc=d.int(1, 30), lifter=d.real(0, 30), normalize=dct_type > 1)
    return d.call(x, axis=axis, dct_type=dct_type, **options, tol=beside(FLOAT, x, 10))


@draw("to_decibels", Takes((*TENSORS, "ft", "tf"), ("float32",), least=1))
def to_decibels(d, x):
    options = d.some(
        multiplier=d.pick(10.0, 20.0), reference=d.real(0.1, 9), cutoff_db=d.real(-90, -5)
    )
    return d.call(x, **options, tol=DECIBEL)


@draw(
    "preemphasis_filter",  # DALI mixes the channels of a 2-D sample
    Takes(("1", "1", "3"), ("float32", "float32", "int16", "uint8", "float64"), least=2),
)
def preemphasis_filter(d, x):
    options = d.some(
        border=d.pick("zero", "clamp", "reflect"),
        preemph_coeff=d.reals(0, 1),
        dtype=d.type("float32", "int16", "uint8", "float64"),
    )
    return d.call(x, **options, tol=beside(LEVEL, x))


# Unsigned types are left out: DALI pads them with full negative scale, and feedline with silence.
@draw("audio_resample", Takes(("1", "1", "tC"), ("float32", "float32", "int16", "int8"), least=1))
def audio_resample(d, x):
    """DALI adds up its places in float32. They drift, which white noise shows more than sound."""
    rates = {"in_rate": d.reals(8000, 24000), "out_rate": d.reals(8000, 24000)}
    options = d.pick(
        rates,
        {"scale": d.reals(0.3, 3)},
        {"out_length": d.tensor(lambda s: d.int(s[0] // 2 + 1, 2 * s[0]), "int64")},
    )
    options |= d.some(quality=d.real(0, 100), dtype=d.type("float32", dtype_of(x)))
    is_scaled = dtype_of(x) != "float32" and options.get("dtype") == d.type("float32")
    unit = 1 / np.iinfo(dtype_of(x)).max if is_scaled else 1
    return d.call(x, **options, tol=beside(SINC, x, 5 * unit))


def recordings(d):
    x = Takes(("1",), ("float32", "float32", "int16"), least=1)(d)
    return x.map(lambda sample: np.pad(sample, d.int(0, 300, 2)))


@draw("nonsilent_region", recordings)
def nonsilent_region(d, x):
    """DALI's running sum keeps a residue of rounding, which a very low cutoff takes for sound."""
    reference = d.maybe(d.random.uniform(0.1, 2) * max(peak_of(x), 1) ** 2)
    options = {"cutoff_db": d.random.uniform(-45, -3), "reference_power": reference}
    return d.call(x, window_length=2 ** d.int(0, 11), **options)

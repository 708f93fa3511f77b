"""The signal operators, against NumPy and SciPy, and against DALI where it is installed."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from support import run

import feedline
from feedline import fn, types


def noise(*shapes):
    random = np.random.default_rng(0)
    return [random.uniform(-1, 1, shape).astype(np.float32) for shape in shapes]


def assert_close(got, wanted, share=1e-5):
    """Compare lists of samples, to within a share of each one's peak."""
    for one, other in zip(got, wanted, strict=True):
        assert one.shape == other.shape
        np.testing.assert_allclose(one, other, 0, share * np.abs(other).max(initial=0))


def sinc_resampled(signal, scale, lobes, antialias):
    count, share = int(np.ceil(len(signal) * scale)), min(scale, 1) if antialias else 1
    distances = (np.arange(count)[:, None] / scale - np.arange(len(signal))) * share
    window = np.cos(np.pi / 2 * distances / (lobes + 1 / 64)) ** 2 * (np.abs(distances) < lobes)
    return (np.sinc(distances) * window * share) @ signal


@pytest.mark.parametrize(("quality", "lobes"), [(0, 3), (50, 16), (100, 64)])
@pytest.mark.parametrize("scale", [2**-30, 2**-9, 7 / 256, 2**-5, 0.375, 0.875, 1, 1.171875])
@pytest.mark.parametrize("antialias", [False, True])
def test_resampling(scale, quality, lobes, antialias):
    options = {"scale": scale, "quality": quality, "antialias": antialias}
    for signals in noise(1100, 257, 1, 0), noise((600, 2), (9, 3), (4, 0)):
        got = run(lambda x: fn.audio_resample(x, **options), signals)
        assert_close(got, [sinc_resampled(one, scale, lobes, antialias) for one in signals], 2e-3)


@pytest.mark.parametrize("rate", [20000, 22050, 44100, 48000, 192000, 800000])
def test_lowering_the_rate_keeps_low_tones_and_removes_high_ones(rate):
    pitches = [300, 3000, 6500, 8950, 0.499 * rate]
    tones = [np.float32(np.sin(np.arange(rate // 4) * 2 * np.pi * hz / rate)) for hz in pitches]
    got = run(lambda x: fn.audio_resample(x, in_rate=rate, out_rate=16000), tones)
    up, down = Fraction(16000, rate).as_integer_ratio()
    sharp = scipy.signal.firwin(200 * down + 1, 1 / down, window=("kaiser", 10))
    for pitch, tone, lowered in zip(pitches, tones, got, strict=True):
        wanted = scipy.signal.resample_poly(np.float64(tone), up, down, window=sharp)
        np.testing.assert_allclose(lowered[200:-200], wanted[200:-200], 0, 0.007)
        assert lowered[200:-200].std() == pytest.approx(0.5**0.5 * (pitch < 8000), abs=0.005)


def test_resampling_does_not_drift():
    tone = np.sin(0.3 * np.arange(3_000_000)).astype(np.float32)
    (got,) = run(lambda x: fn.audio_resample(x, in_rate=44100, out_rate=16000), [tone])
    places = np.arange(len(got))[-2000:-100]
    np.testing.assert_allclose(got[places], np.sin(0.3 * places * 44100 / 16000), atol=5e-4)


def test_resampling_maps_full_scale_to_full_scale():
    signal = np.float32([-2, -1, 0.5, 1, 2] * 9)
    (got,) = run(lambda x: fn.audio_resample(x, out_length=45, dtype=types.UINT8), [signal])
    assert (got.dtype, got.tolist()) == (np.uint8, [0, 0, 191, 255, 255] * 9)


def short_time_spectra(signal, size, length, step, padding):
    if padding:
        signal = np.pad(signal, (length // 2, length - length // 2), padding)
    frames = np.lib.stride_tricks.sliding_window_view(signal, length)[::step]
    hann = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    return np.abs(np.fft.rfft(frames * hann, size)).T


@pytest.mark.parametrize("padding", ["reflect", "constant", None])
@pytest.mark.parametrize(
    ("size", "length", "step"),
    [
        (2, 2, 1),
        (4, 3, 2),
        (16, 16, 40),
        (256, 201, 50),
        (512, 320, 160),
        (400, 400, 160),
        (9, 7, 3),
    ],
)
def test_spectrogram(size, length, step, padding):
    signals = noise(40 * step + length, length) + (noise(1, 5) if padding else [])
    wanted = [short_time_spectra(signal, size, length, step, padding) for signal in signals]
    arguments = {"nfft": size, "window_length": length, "window_step": step}
    arguments |= {"center_windows": bool(padding), "reflect_padding": padding == "reflect"}
    powers, magnitudes = run(
        lambda x: (
            fn.spectrogram(x, **arguments),
            fn.spectrogram(x, power=1, layout="tf", **arguments),
        ),
        signals,
    )
    assert_close(powers, [spectra**2 for spectra in wanted])
    assert_close(magnitudes, [spectra.T for spectra in wanted])


def test_nan_spoils_only_the_windows_that_hold_it():
    (signal,) = noise(4000)
    signal[2012] = np.nan
    arguments = {"nfft": 32, "window_length": 20, "window_step": 50}
    (got,) = run(lambda x: fn.spectrogram(x, **arguments), [signal])
    assert np.isfinite(got).all()


def test_power_spectrum():
    signals = noise((10, 3), (7, 2))
    got = run(lambda x: fn.power_spectrum(x, axis=0), signals)
    assert_close(got, [np.abs(np.fft.rfft(signal, axis=0)) ** 2 for signal in signals])
    signals = noise((40, 3), (17, 20), (2, 0))
    got = run(lambda x: fn.power_spectrum(x, nfft=8, power=1), signals)
    assert_close(got, [np.abs(np.fft.rfft(signal, 8)) for signal in signals])
    for signals in noise((3, 20), (0, 20), (150, 20)), noise((20,), (20,)), noise((0, 5)):
        got = run(lambda x: fn.power_spectrum(x, nfft=16, power=1), signals)
        assert_close(got, [np.abs(np.fft.rfft(signal, 16)) for signal in signals])


@pytest.mark.parametrize("layout", ["ft", "tf", "cft"])
def test_mel_bands_are_triangles(layout):
    lengths = [{"f": 65, "t": 37, "c": 2}, {"f": 33, "t": 3, "c": 1}]
    spectra = noise(*([sizes[axis] for axis in layout] for sizes in lengths))
    corners = 700 * (10 ** np.linspace(0, np.log10(1 + 4000 / 700), 21) - 1)

    def bands(spectrum):
        hertz = np.linspace(0, 4000, len(spectrum))
        return [np.interp(hertz, corners[i : i + 3], [0, 1, 0]) @ spectrum for i in range(19)]

    arguments = {"sample_rate": 8000, "nfilter": 19, "mel_formula": "htk", "normalize": False}
    got = run(lambda x: fn.mel_filter_bank(x, **arguments), spectra, layout=layout)
    assert_close(got, [np.apply_along_axis(bands, layout.index("f"), s) for s in spectra])


@pytest.mark.parametrize(
    ("kind", "normalize"), [(1, False), *((k, n) for k in (2, 3, 4) for n in (False, True))]
)
def test_mfcc(kind, normalize):
    bands = noise((24, 35), (5, 1))
    got = run(lambda x: fn.mfcc(x, n_mfcc=13, dct_type=kind, normalize=normalize), bands)
    norm, gain = ("ortho", 1) if normalize else (None, 0.5)
    assert_close(got, [gain * scipy.fft.dct(b, kind, axis=0, norm=norm)[:13] for b in bands])


def test_decibels_over_the_whole_range_of_floats():
    values = np.float32([*np.geomspace(1e-44, 1e38, 999), 0.999, 1, 1.001, np.inf])
    (got,) = run(lambda x: fn.to_decibels(x, reference=1, cutoff_db=-999), [values])
    np.testing.assert_allclose(got, 10 * np.log10(values.astype(float)), 1e-6)


def test_decibels_from_the_peak_stop_at_the_cutoff():
    samples = [np.float32([0, -1, np.nan, 1, 10]), np.float32([1000, *[1] * 40]), np.zeros(2, "f")]
    got = run(lambda x: fn.to_decibels(x, multiplier=20, cutoff_db=-70), samples)
    assert_close(got, map(np.float32, [[-70, -70, -70, -20, 0], [0, *[-60] * 40], [-70, -70]]))


@pytest.mark.parametrize(("border", "before"), [("zero", None), ("clamp", 0), ("reflect", 1)])
def test_preemphasis(border, before):
    sounds = [np.random.default_rng(n).random((40, n), np.float32) for n in (1, 2, 6)]
    whole = run(lambda x: fn.preemphasis_filter(x, border=border), sounds)
    for sound, filtered in zip(sounds, whole, strict=True):
        channels = run(lambda x: fn.preemphasis_filter(x, border=border), list(sound.T))
        np.testing.assert_array_equal(filtered.T, channels)
    signals = noise(100, 17, 2)
    got = run(lambda x: fn.preemphasis_filter(x, preemph_coeff=0.5, border=border), signals)
    assert_close(got, [s - np.r_[0 if before is None else s[before], s[:-1]] / 2 for s in signals])


@pytest.mark.parametrize("cutoff", [0, -20, -60, -250])
@pytest.mark.parametrize("window", [1, 50, 64, 5000])
def test_nonsilent_region(window, cutoff):
    fades = [s * np.hanning(len(s)).astype("f") ** 8 for s in noise(3000, 701)]
    signals = [np.pad(fade, (333, 1000)) for fade in fades]
    got = run(
        lambda x: tuple(fn.nonsilent_region(x, window_length=window, cutoff_db=cutoff)), signals
    )
    for signal, begin, length in zip(signals, *got, strict=True):
        size = min(window, len(signal))
        power = np.convolve(signal.astype(float) ** 2, np.ones(size), "valid")
        loud = np.flatnonzero(power >= power.max() * 10 ** (cutoff / 10))
        assert (begin, length) == (loud[0], loud[-1] + size - loud[0])


def test_an_empty_sample_passes_through_every_operator():
    def graph(x):
        spectra = fn.spectrogram(fn.preemphasis_filter(fn.audio_resample(x, scale=2)))
        features = fn.mfcc(fn.to_decibels(fn.mel_filter_bank(spectra)))
        return features, fn.power_spectrum(x), fn.nonsilent_region(x)[1]

    features, spectra, lengths = run(graph, noise(0, 300))
    assert [sample.shape for sample in features + spectra] == [(20, 0), (20, 3), (0,), (151,)]
    assert lengths == [0, 300]


@pytest.mark.parametrize(
    ("name", "shape", "arguments", "message"),
    [
        ("spectrogram", (9, 2), {}, "one channel"),
        ("spectrogram", 9, {"center_windows": False}, "too few"),
        ("spectrogram", 9, {"window_step": 0}, "must be positive"),
        ("spectrogram", 9, {"window_fn": [1, 1]}, "has 2 values"),
        ("spectrogram", 9, {"power": 3}, "one of 1, 2"),
        ("audio_resample", 9, {"scale": -1}, "cannot resample"),
        ("audio_resample", 9, {"scale": np.nan}, "must be finite"),
        ("audio_resample", 9, {"in_rate": 0, "out_rate": 1}, "cannot resample"),
        ("audio_resample", 0, {"out_length": 1}, "no sound"),
        ("audio_resample", 9, {"scale": 1, "out_length": 1}, "exactly one"),
        ("mel_filter_bank", 9, {"freq_low": 30000}, "freq_low"),
        ("mfcc", 9, {"axis": 1}, "no axis 1"),
        ("nonsilent_region", 9, {"reference_power": -1}, "must be positive"),
    ],
)
def test_errors(name, shape, arguments, message):
    with pytest.raises(RuntimeError, match=message):
        run(lambda x: getattr(fn, name)(x, **arguments), noise(shape))


@pytest.mark.parametrize(
    ("name", "arguments", "dtype", "share"),
    [
        ("audio_resample", {"scale": 0.77, "quality": 70}, "float32", 1e-3),
        ("audio_resample", {"scale": 1.3}, "int16", 4e-3),
        ("spectrogram", {"nfft": 128, "window_length": 77, "window_step": 9}, "float32", 1e-5),
        ("preemphasis_filter", {"border": "reflect"}, "uint8", 1e-5),
        ("mel_filter_bank", {"freq_low": 50, "freq_high": 30000, "nfilter": 9}, "float32", 1e-4),
    ],
)
def test_against_dali(name, arguments, dtype, share):
    dali = pytest.importorskip("nvidia.dali")
    signals = [((signal + 1) * 127).astype(dtype) for signal in noise(1025, 1025)]

    def results(library, **ours):
        @library.pipeline_def(batch_size=2, num_threads=1, device_id=None)
        def graph():
            signal = library.fn.external_source([signals])
            return getattr(library.fn, name)(signal, **arguments, **ours)

        return graph().run()[0].as_array().astype(float)

    as_in_dali = {"antialias": False} if name == "audio_resample" else {}
    assert_close(results(feedline, **as_in_dali), results(dali), share)

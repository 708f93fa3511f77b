"""`decoders.audio` and `readers.nemo_asr`, against libsndfile."""

import io
import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, pipeline, run, samples

from feedline import Pipeline, fn, types
from feedline._codecs.audio.libraries import choice

soundfile = pytest.importorskip("soundfile")


def sound(frames=9000, channels=1, seed=0):
    """Return tones in noise, with a stretch of silence, one of full-scale noise and a click."""
    random = np.random.default_rng(seed)
    tones = 0.3 * np.sin(np.arange(frames)[:, None] * random.uniform(0.02, 0.5, 3)).sum(axis=1)
    values = tones[:, None] + random.normal(0, 0.002, (frames, channels))
    values[4096:8192] = 0
    values[8192:12288] = random.uniform(-1, 1, values[8192:12288].shape)
    values[100:101] = -1
    return values.clip(-1, 0.999)


def encode(values, kind="WAV", subtype=None, rate=16000, **options):
    file = io.BytesIO()
    soundfile.write(file, values, rate, subtype, format=kind, **options)
    return file.getvalue()


def decode(files, **arguments):
    arrays = [np.frombuffer(bytes(file), np.uint8) for file in files]
    return run(lambda x: tuple(fn.decoders.audio(x, **arguments)), arrays)[0]


def reference(files, dtype="float32"):
    return [soundfile.read(io.BytesIO(file), dtype=dtype, always_2d=True)[0] for file in files]


@pytest.fixture
def without_library(monkeypatch):
    monkeypatch.setattr(choice, "decode", lambda *_: pytest.fail("a library was needed"))


def test_flac_is_exact(without_library):
    files = [
        encode(sound(17000, channels), "FLAC", subtype, rate, compression_level=level)
        for channels, rate in [(1, 16000), (2, 11025), (5, 50000)]
        for subtype in ("PCM_S8", "PCM_16", "PCM_24")
        for level in (0, 0.6, 1)
    ]
    stereo = sound(5000, 2)
    files += [encode(stereo * gains, "FLAC") for gains in ([1, 0.6], [0.6, 1], [1, -1])]
    files += [encode(np.int16(stereo * 2000) * 16, "FLAC"), encode(np.full(300, 0.25), "FLAC")]
    files += [encode(sound(frames), "FLAC") for frames in (1, 2, 33, 4097)]
    assert_same(decode(files), reference(files))
    assert_same(decode(files, dtype=types.INT32), reference(files, "int32"))


@pytest.mark.parametrize("mode", ["left_side", "right_side", "mid_side"])
def test_flac_from_ffmpeg_with_long_predictors(without_library, mode):
    av = pytest.importorskip("av")
    values, file = np.int16(sound(6000, 2) * 32767), io.BytesIO()
    options = {"ch_mode": mode, "min_prediction_order": "27", "max_prediction_order": "32"}
    with av.open(file, "w", "flac") as container:
        stream = container.add_stream("flac", 8000, options, layout="stereo")
        frame = av.AudioFrame.from_ndarray(values.reshape(1, -1), "s16", "stereo")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])
    assert_same(decode([file.getvalue()], dtype=types.INT16), [values])


def test_flac_with_unencoded_partitions(without_library):
    """No encoder at hand writes these, so the stream is put together here."""

    def bits(*fields):
        text = "".join(f"{value % (1 << width):0{width}b}" for value, width in fields)
        text += "0" * (-len(text) % 8)
        return int(text, 2).to_bytes(len(text) // 8)

    def with_checksum(data, polynomial, width):
        crc = int.from_bytes(data) << width
        while crc >> width:
            crc ^= polynomial << (crc.bit_length() - width - 1)
        return data + crc.to_bytes(width // 8)

    values = [-16, 15, 3, -1, 0, 7, -9, 2]
    facts = bits((16, 16), (16, 16), (0, 48), (8000, 20), (0, 3), (15, 5), (16, 36), (0, 128))
    head = with_checksum(b"\xff\xf8\x60\x08\x00\x0f", 0x107, 8)
    escapes = (15, 4), (5, 5), *((value, 5) for value in values), (15, 4), (0, 5)
    frame = with_checksum(head + bits((16, 8), (1, 6), *escapes), 0x18005, 16)
    file = b"fLaC\x80\0\0\x22" + facts + frame
    assert_same(decode([file], dtype=types.INT16), reference([file], "int16"))
    assert reference([file], "int16")[0].ravel().tolist() == values + [0] * 8


def test_wav_is_exact(without_library):
    files = [
        encode(sound(301, channels), kind, subtype)
        for kind, channels in [("WAV", 1), ("WAV", 2), ("WAVEX", 3)]
        for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT")
    ]
    assert_same(decode(files), reference(files))
    assert_same(decode(files[3:4], dtype=types.INT32), reference(files[3:4], "int32"))


def test_other_formats_in_one_batch():
    kinds = [("OGG", None), ("OGG", "OPUS"), ("MP3", None), ("WAV", "ULAW"), ("WAV", "DOUBLE")]
    kinds += [("AIFF", None), ("NIST", None), ("RF64", None), ("FLAC", None), ("WAV", None)]
    files = [encode(sound(3000, 2), *kind) for kind in kinds] + [encode(np.zeros(0))]
    for got, wanted in zip(decode(files), reference(files), strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-6, strict=True)


def test_floats_fill_the_range_of_integers():
    (got,) = decode([encode([0.5, -1, 1.5], subtype="FLOAT")], dtype=types.INT16, downmix=True)
    assert got.tolist() == [16384, -32768, 32767]


def test_files_written_to_a_pipe_have_no_length():
    files = encode(sound()), encode(sound(), "FLAC")
    wav, flac = map(bytearray, files)
    wav[4:8] = wav[40:44] = b"\xff" * 4
    flac[22:26] = bytes(4)
    assert_same(decode([wav, flac]), reference(files))


def test_downmix_and_resampling_equal_the_separate_steps():
    files = [encode(sound(2000, 2), "FLAC", rate=44100), encode(sound(900, 3), rate=8000)]
    mixed = [values.mean(axis=1) for values in reference(files)]
    wanted = run(
        lambda x, rate: fn.audio_resample(x, in_rate=rate, out_rate=16000),
        mixed,
        np.float32([44100, 8000]),
    )
    for got, values in zip(decode(files, downmix=True, sample_rate=16000), wanted, strict=True):
        np.testing.assert_allclose(got, values, atol=1e-6, strict=True)


def flipped(file, place):
    return file[:place] + bytes([file[place] ^ 16]) + file[place + 1 :]


def halved(file):
    return file[: len(file) // 2]


def long_claim(file):
    return file[:21] + bytes([file[21] | 15]) + file[22:]


@pytest.mark.parametrize(
    ("kind", "damage"),
    [
        *((kind, halved) for kind in ("WAV", "FLAC", "OGG", "AIFF", "AU", "RF64", "NIST", "MP3")),
        ("FLAC", lambda file: file[:-1]),
        ("FLAC", lambda file: file[: file.rindex(file[86:90])]),  # whole frames are missing
        ("FLAC", lambda file: flipped(file, 2000)),
        ("FLAC", long_claim),
        ("OGG", lambda file: flipped(file, len(file) // 2)),
        ("OGG", lambda file: flipped(file, len(file) - 20)),
        ("OGG", lambda file: file[: file.rindex(b"OggS") + 9]),
        ("W64", halved),
        ("WAV", lambda file: file[:30]),
        ("WAV", lambda file: b""),
        ("WAV", lambda file: b"<html>404 Not Found</html>"),
    ],
)
def test_damage_is_an_error_that_names_the_file(tmp_path, kind, damage):
    good, broken = tmp_path / "good", tmp_path / "broken"
    good.write_bytes(encode(sound(40000), kind))
    broken.write_bytes(damage(good.read_bytes()))
    with pytest.raises(RuntimeError, match=r"cannot decode .*broken: \w"):
        run(lambda: fn.decoders.audio(fn.readers.file(files=[good, broken])[0])[0])


def test_mutated_files_with_bounds_checks():
    command = sys.executable, Path(__file__).parents[1] / "tools" / "fuzz_flac.py", "1000"
    settings = os.environ | {"FEEDLINE_CHECK_BOUNDS": "1"}
    done = subprocess.run(command, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.split()[0]) > 50, "some mutants are still valid"


def test_wav_with_odd_chunks_before_and_after_the_sound(without_library):
    file, note = encode(sound(50)), b"note" + struct.pack("<I", 3) + b"abc\0"
    assert_same(decode([file[:36] + note + file[36:] + note]), reference([file]))


# NeMo manifests

RAMP = np.arange(8000, dtype=np.int16)


@pytest.fixture
def manifest(tmp_path):
    for name in ("ramp.wav", "ramp.flac", "ramp.aiff"):
        soundfile.write(tmp_path / name, RAMP, 8000)

    def write(*rows):
        lines = [row if isinstance(row, str) else json.dumps(row) for row in rows]
        (tmp_path / "list.json").write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))
        return str(tmp_path / "list.json")

    return write


def read(path, count, **arguments):
    def graph():
        return tuple(fn.readers.nemo_asr(manifest_filepaths=path, dtype=types.INT16, **arguments))

    return run(graph, batch_size=count)


@pytest.mark.parametrize("name", ["ramp.wav", "ramp.flac", "ramp.aiff"])
def test_manifest_selects_parts_of_files(manifest, name):
    parts = [{"text": "hé"}, {"duration": 0.25}, {"offset": 0.5, "duration": 0.125}]
    parts += [{"offset": 0.75, "duration": 9}, {"duration": 0}]
    path = manifest(*({"audio_filepath": name, **part} for part in parts))
    sounds, rates, texts, numbers = read(path, 5, read_idxs=True)
    assert_same(sounds, [RAMP, RAMP[:2000], RAMP[4000:5000], RAMP[6000:], RAMP[:0]])
    assert_same(rates, [np.float32(8000)] * 5)
    assert [text.tobytes().decode() for text in texts] == ["hé", "", "", "", ""]
    assert_same(numbers, list(np.arange(5)[:, None]))


def test_manifest_is_filtered_by_duration_and_resampled(manifest):
    path = manifest(*({"audio_filepath": "ramp.wav", "duration": d} for d in (0.1, 0.2, 0.7, 0.8)))
    sounds, rates = read(
        path,
        3,
        min_duration=0.2,
        max_duration=0.7,
        sample_rate=4000,
        antialias=False,
        read_text=False,
    )
    assert_same(sounds, [RAMP[:1600:2], RAMP[:5600:2], RAMP[:1600:2]])
    assert rates == [4000] * 3


def test_a_manifests_sound_is_filtered_as_its_rate_is_lowered(manifest, tmp_path):
    soundfile.write(tmp_path / "whistle.wav", 0.5 * np.sin(2.4 * np.arange(8000)), 8000)
    (sound,), *_ = read(manifest({"audio_filepath": "whistle.wav"}), 1, sample_rate=4000)
    assert np.abs(sound[50:-50]).max() < 20


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("{oops", r"line 3 of .*list.json"),
        ({"text": "a"}, r"line 3 of .*audio_filepath"),
        ({"audio_filepath": "ramp.wav", "offset": -1}, r"line 3 of .*offset"),
        ({"audio_filepath": "ramp.wav", "offset": 2}, r"ramp.wav: it ends before"),
        ({"audio_filepath": "gone.wav"}, r"cannot read .*gone.wav"),
        ({"audio_filepath": "gone.wav", "offset": 1}, r"cannot read .*gone.wav"),
    ],
)
def test_bad_entries_are_named(manifest, row, message):
    with pytest.raises(RuntimeError, match=message):
        read(manifest({"audio_filepath": "ramp.flac"}, row), 2)


def test_bad_utterances_can_be_skipped(manifest, tmp_path):
    (tmp_path / "cut.flac").write_bytes(halved((tmp_path / "ramp.flac").read_bytes()))
    names = ["cut.flac", "gone.wav", *["ramp.wav"] * 4]
    path = manifest(*({"audio_filepath": name} for name in names))

    def graph():
        return fn.readers.nemo_asr(manifest_filepaths=path, dtype=types.INT16)[0]

    assert_same(samples(pipeline(graph, 6, on_error="skip").run()[0]), [RAMP] * 6)


@pytest.mark.parametrize("antialias", [False, True])
def test_the_choice_of_filter_is_serialized(tmp_path, antialias):
    """DALI ignores the argument, and so gives what False asks for."""
    (tmp_path / "a.wav").write_bytes(encode(sound()))

    def graph():
        file, _ = fn.readers.file(files=[str(tmp_path / "a.wav")])
        return fn.audio_decoder(file, sample_rate=8000, antialias=antialias)[0]

    stored, wanted = pipeline(graph, 1).serialize(), samples(pipeline(graph, 1).run()[0])
    assert_same(samples(Pipeline.deserialize(stored).run()[0]), wanted)
    theirs = pytest.importorskip("nvidia.dali").Pipeline.deserialize(stored, device_id=None)
    assert np.allclose(theirs.run()[0].at(0), wanted[0], atol=5e-3) != antialias

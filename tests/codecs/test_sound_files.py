"""Sound files as recorders, streams and `cat` leave them are read whole, and cut ones are not."""

import io
import json
import struct
import sys
import tracemalloc

import numpy as np
import pytest
from support import assert_same, pipeline, run, samples

from feedline import PipelineError, fn, types
from feedline._codecs import ffmpeg
from feedline._codecs.audio.libraries import opus

soundfile = pytest.importorskip("soundfile")
av = pytest.importorskip("av")

ID3 = b"ID3\3\0\0\0\0\1\0" + b"\xff\xfb\x90\0" * 32
ID3V1 = b"TAG" + b"title".ljust(125)


def tone(frames=32000, rate=16000, channels=1):
    pitches = 500 + 200 * np.arange(channels)
    return 0.4 * np.sin(2 * np.pi * pitches * np.arange(frames)[:, None] / rate)


def by_libsndfile(values, kind, subtype=None, rate=16000, **options):
    file = io.BytesIO()
    soundfile.write(file, values, rate, subtype, format=kind, **options)
    return file.getvalue()


class Pipe:
    def __init__(self):
        self.write = (written := io.BytesIO()).write
        self.getvalue = written.getvalue


def by_ffmpeg(values, kind, codec, rate=16000, file=None, muxer=None, **settings):
    file, layout = file or io.BytesIO(), ("mono", "stereo")[values.shape[1] - 1]
    with av.open(file, "w", kind, options=muxer) as container:
        stream = container.add_stream(codec, rate, layout=layout, **settings)
        values = values if values.dtype == np.int32 else np.float32(values)
        form = "s32" if values.dtype == np.int32 else "flt"
        frame = av.AudioFrame.from_ndarray(values.reshape(1, -1), form, layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def reference(file):
    return soundfile.read(io.BytesIO(file), dtype="float32", always_2d=True)[0]


def ffmpeg_reference(file):
    with av.open(io.BytesIO(file)) as container:
        return np.concatenate([frame.to_ndarray().T for frame in container.decode(audio=0)])


def decode(file, **arguments):
    arrays = [np.frombuffer(bytes(file), np.uint8)]
    return run(lambda x: fn.decoders.audio(x, **arguments)[0], arrays)[0]


def assert_near(got, wanted, slack=1e-5):
    assert got.shape == wanted.shape
    np.testing.assert_allclose(got, wanted, 0, slack)


def assert_refused(folder, file, cause="cut short", **arguments):
    (folder / "bad").write_bytes(file)
    with pytest.raises(PipelineError, match=f"cannot decode .*bad: .*{cause}"):
        run(lambda: fn.decoders.audio(fn.readers.file(files=[folder / "bad"])[0], **arguments)[0])


def excerpt(folder, file, **times):
    (folder / "talk").write_bytes(file)
    (folder / "list.json").write_text(json.dumps({"audio_filepath": "talk", **times}))
    options = {"manifest_filepaths": str(folder / "list.json"), "downmix": False}
    return run(lambda: fn.readers.nemo_asr(**options)[0], batch_size=1)[0]


# WAV


def with_sizes(file, whole, sound):
    place = file.index(b"data") + 4
    whole, sound = struct.pack("<I", whole), struct.pack("<I", sound)
    return file[:4] + whole + file[8:place] + sound + file[place + 4 :]


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "ULAW", "DOUBLE"])
def test_wav_whose_sizes_are_wrong(tmp_path, subtype):
    file = by_libsndfile(tone(4000, channels=2), "WAV", subtype)
    length, start = len(file), file.index(b"data") + 8
    whole, sound, wanted = length - 8, length - start, reference(file)
    for sizes in [
        *((outer, 0) for outer in (0, start - 8, whole, 2**32 - 1)),
        *((outer, sound) for outer in (0, sound, length, 2**32 - 1)),
        *((outer, size) for size in (2**32 - 1, 2**31 - 1) for outer in (0, size)),
        *((whole, sound + error) for error in (-48, 1, 2, 8, 1000)),
        *((whole + error, sound + error) for error in (1, 8, start)),
        (length, length),
        (whole, whole),
    ]:
        changed = with_sizes(file, *sizes)
        assert_same([decode(changed)], [wanted])
        assert_same([excerpt(tmp_path, changed, offset=0.125)], [wanted[2000:]])


@pytest.mark.parametrize("after", [b"", b"LIST\4\0\0\0INFO", ID3V1, ID3, bytes(20)])
@pytest.mark.parametrize("frames", [0, 100])
@pytest.mark.parametrize("is_counted", [False, True])
def test_what_follows_a_wav_is_not_sound(after, frames, is_counted):
    file = by_libsndfile(tone(frames), "WAV")
    changed = with_sizes(file, len(file) - 8 + is_counted * len(after), 2 * frames) + after
    assert_same([decode(changed)], [reference(file)])


@pytest.mark.parametrize("lost", [1, 2, 100, 30000])
@pytest.mark.parametrize("kind", ["WAV", "RF64"])
def test_wav_that_is_cut_short(tmp_path, kind, lost):
    assert_refused(tmp_path, by_libsndfile(tone(), kind)[:-lost])


@pytest.mark.parametrize(
    ("kind", "codec", "muxer"),
    [("wav", "pcm_s16le", {"rf64": "always"}), ("aiff", "pcm_s16be", None), ("flac", "flac", None)],
)
@pytest.mark.parametrize("frames", [1152 * 8, 9001])
def test_files_written_to_a_pipe(tmp_path, kind, codec, muxer, frames):
    values = tone(frames, channels=2)
    file = by_ffmpeg(values, kind, codec, file=Pipe(), muxer=muxer)
    assert_near(decode(file), values, 1e-4)
    assert_near(excerpt(tmp_path, file, offset=0.25, duration=9), values[4000:], 1e-4)
    if kind == "flac":
        assert_refused(tmp_path, file[:-100], "")


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "OGG"])
def test_files_that_were_joined(kind):
    files = [by_libsndfile(tone(frames), kind) for frames in (5000, 3001, 800)]
    assert_near(decode(b"".join(files)), np.concatenate(list(map(reference, files))))


# MP3


def mp3(frames=32000, rate=16000, channels=1):
    """Its first frames have the highest bit rate, so a guess from them falls short."""
    values = tone(frames, rate, channels) / 4
    values[:3000] = np.random.default_rng(0).uniform(-0.8, 0.8, (3000, channels))
    return by_libsndfile(values, "MP3", rate=rate, bitrate_mode="VARIABLE", compression_level=0.3)


def packets_of(file):
    with av.open(io.BytesIO(file)) as container:
        return [bytes(packet) for packet in container.demux(audio=0) if packet.size]


def without_xing(file):
    return b"".join(packets_of(file))


@pytest.mark.parametrize(("rate", "channels"), [(8000, 1), (22050, 2), (44100, 1), (48000, 2)])
def test_mp3_with_no_xing_header(tmp_path, capfd, rate, channels):
    file = without_xing(mp3(3 * rate, rate, channels))
    wanted = ffmpeg_reference(file)
    assert len(wanted) > 3 * rate
    assert_near(decode(file), wanted)
    assert_near(excerpt(tmp_path, file, offset=2, duration=5), wanted[2 * rate :])
    assert "Note" not in capfd.readouterr().err


@pytest.mark.parametrize("has_xing", [False, True])
def test_mp3_among_tags_and_padding(has_xing):
    file = mp3() if has_xing else without_xing(mp3())
    wanted = reference(file) if has_xing else ffmpeg_reference(file)
    for before in ID3, ID3 + ID3, ID3 + bytes(7), ID3 + bytes(70000), ID3 + b"more", bytes(500):
        for after in b"", ID3V1, bytes(3000), b"APETAGEX" + bytes(range(256)) * 9 + ID3V1:
            assert_near(decode(before + file + after), wanted)


@pytest.mark.parametrize("between", [b"", ID3, ID3V1 + ID3 + bytes(90)])
def test_joined_mp3s(tmp_path, between):
    first, second, bare = mp3(), mp3(9000), without_xing(mp3(12000))
    sounds = {first: reference(first), second: reference(second), bare: ffmpeg_reference(bare)}
    for files in (first, second, first), (first, bare), (bare, second):
        file, wanted = between.join(files), np.concatenate([sounds[one] for one in files])
        assert_near(decode(file), wanted)
        assert_near(excerpt(tmp_path, file, offset=0.5, duration=2), wanted[8000:40000])


def test_joined_mp3s_of_other_rates_and_channels():
    low = by_libsndfile(tone(16000), "MP3")
    high = by_libsndfile(tone(44100, 44100, 2), "MP3", rate=44100)
    file = [np.frombuffer(low + high, np.uint8)]
    (got,), (rate,) = run(lambda x: tuple(fn.decoders.audio(x)), file)
    assert rate == 44100
    assert_near(got[44100:], reference(high))
    assert_near(got[3000:41000], tone(44100, 44100)[3000:41000].repeat(2, axis=1), 0.02)


def test_mp3_whose_xing_header_is_stale():
    file = mp3()
    place = file.index(b"Xing") + 8
    stale = file[:place] + struct.pack(">II", 4, 2000) + file[place + 8 :]
    assert_near(decode(stale), reference(file))


def test_mp3_that_was_recorded_from_the_middle_of_a_stream():
    packets = packets_of(mp3())
    got, wanted = decode(b"".join(packets[9:])[20:-20]), ffmpeg_reference(b"".join(packets))
    assert len(got) == 576 * (len(packets) - 11)
    assert_near(got[-9000:], wanted[-9576:-576])


def test_mp3_that_is_cut_short_or_has_a_hole(tmp_path):
    file, packets = mp3(), packets_of(mp3())
    for bad in file[:-1], file[: -len(packets[-1])], file[:-2000] + file, file + file[:-2000]:
        assert_refused(tmp_path, bad, "cut short|damaged")
    assert_refused(tmp_path, b"".join([*packets[:20], bytes(300), *packets[22:]]), "damaged")


# Ogg


def without_last_page_flag(file):
    place = file.rindex(b"OggS")
    page, crc = bytearray(file[place:]), 0
    page[5], page[22:26] = page[5] & ~4, bytes(4)
    for byte in page:
        crc ^= byte << 24
        for _ in range(8):
            crc = crc << 1 ^ (0x104C11DB7 if crc >> 31 else 0)
    page[22:26] = struct.pack("<I", crc)
    return file[:place] + page


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_ogg_with_no_last_page_flag(tmp_path, caplog, subtype):
    file = by_libsndfile(tone(), "OGG", subtype)
    (tmp_path / "open.ogg").write_bytes(unmarked := without_last_page_flag(file))
    files = [tmp_path / "open.ogg"]
    pipe = pipeline(lambda: fn.decoders.audio(fn.readers.file(files=files)[0])[0], 1)
    for _ in range(2):
        assert_near(samples(pipe.run()[0])[0], reference(file))
    assert caplog.text.count("open.ogg") == 1
    assert_refused(tmp_path, unmarked[:-1])
    assert_refused(tmp_path, file[: file.index(b"OggS", file.index(b"OggS", 4) + 4)])


@pytest.fixture
def opus_decodes(monkeypatch):
    """Whether PyAV's libopus gave each stream that it was offered."""
    if not opus._calls():
        pytest.skip("PyAV's libopus cannot be reached")
    outcomes, original = [], opus.decode

    def noting(*arguments):
        outcomes.append((values := original(*arguments)) is not None)
        return values

    monkeypatch.setattr(opus, "decode", noting)
    return outcomes


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("rate", [8000, 12000, 16000, 24000, 48000])
def test_opus_equals_libsndfiles(tmp_path, opus_decodes, rate, channels):
    values = tone(48000, rate, channels)
    files = [by_libsndfile(values[:-7], "OGG", "OPUS", rate)]
    for bits, length in (8000, "60"), (256000, "120"):  # speech's coding, and packets over pages
        settings = {"bit_rate": bits, "options": {"frame_duration": length}}
        files.append(by_ffmpeg(values, "ogg", "libopus", rate, **settings))
    for file in files:
        assert_near(decode(file), reference(file))
    assert_near(excerpt(tmp_path, files[0], duration=0.5), reference(files[0])[: rate // 2])
    assert set(opus_decodes) == {True}


def test_opus_that_is_left_to_libsndfile(tmp_path, opus_decodes):
    file = by_libsndfile(tone(channels=6), "OGG", "OPUS")
    assert_near(decode(file), reference(file))
    pages = by_libsndfile(tone(80000), "OGG", "OPUS").split(b"OggS")
    assert_refused(tmp_path, b"OggS".join(pages[:4] + pages[5:]), "cut short|damaged|malformed")
    assert set(opus_decodes) == {False}


# What only FFmpeg decodes

LOSSY = [
    ("ipod", "aac", {}),
    ("mp4", "aac", {"movflags": "frag_keyframe+empty_moov+delay_moov"}),
    ("webm", "libopus", {}),
    ("matroska", "libmp3lame", {}),
]


@pytest.mark.parametrize(("kind", "codec", "muxer"), LOSSY)
@pytest.mark.parametrize("channels", [1, 2])
def test_m4a_and_webm(tmp_path, kind, codec, muxer, channels):
    values = tone(48000, 48000, channels)
    file = by_ffmpeg(values, kind, codec, 48000, muxer=muxer)
    got = decode(file)
    assert 48000 <= len(got) < 49100
    assert_near(got[3000:45000], values[3000:45000], 0.08)
    assert_near(decode(file, dtype=types.INT16) / 32768, got, 1e-4)
    assert_same([excerpt(tmp_path, file, offset=0.25, duration=0.5)], [got[12000:36000]])
    assert_refused(tmp_path, file[: len(file) * 2 // 3])
    with pytest.raises(PipelineError, match="ends before"):
        excerpt(tmp_path, file, offset=2)


def test_webm_as_a_browser_records_it():
    file = by_ffmpeg(tone(48000, 48000), "webm", "libopus", 48000, Pipe(), {"live": "1"})
    assert_near(decode(file)[3000:45000], tone(48000, 48000)[3000:45000], 0.05)


def test_m4a_that_is_cut_between_packets(tmp_path):
    path, whole = tmp_path / "a.m4a", io.BytesIO(by_ffmpeg(tone(), "ipod", "aac"))
    with av.open(whole) as old, av.open(str(path), "w", options={"movflags": "faststart"}) as new:
        stream = new.add_stream_from_template(old.streams.audio[0])
        for packet in (packet for packet in old.demux() if packet.size):
            packet.stream = stream
            new.mux(packet)
    file = path.read_bytes()
    assert len(decode(file)) >= 32000
    assert_refused(tmp_path, file[: -len(packets_of(file)[-1])])


def test_raw_aac():
    file = by_ffmpeg(tone(), "adts", "aac")
    assert_near(decode(ID3 + file), ffmpeg_reference(file))


@pytest.mark.parametrize(("kind", "codec"), [("ipod", "alac"), ("ogg", "flac")])
def test_lossless_sound_in_other_containers(kind, codec):
    values = np.int32(tone(9000, channels=2) * 32767) << 16
    assert_same([decode(by_ffmpeg(values, kind, codec), dtype=types.INT32)], [values])


def test_flac_of_32_bits(tmp_path):
    values = np.int32(tone(9000, channels=2) * 2**31)
    options = {"strict": "experimental", "bits_per_raw_sample": "32"}
    file = by_ffmpeg(values, "flac", "flac", format="s32", options=options)
    assert_same([decode(file, dtype=types.INT32)], [values])
    assert_near(decode(file), values / 2**31)
    flipped = file[:-900] + bytes([file[-900] ^ 4]) + file[-899:]
    for bad in file[:-9], file[: -len(packets_of(file)[-1])], flipped:
        assert_refused(tmp_path, bad, "cut short|damaged")


@pytest.mark.parametrize(("module", "extra"), [("av", "video"), ("soundfile", "audio")])
def test_a_missing_extra_is_named_and_is_not_skipped(tmp_path, monkeypatch, module, extra):
    (tmp_path / "a").write_bytes(by_ffmpeg(tone(), "ipod", "aac") if module == "av" else mp3())
    (tmp_path / "b").write_bytes(by_libsndfile(tone(), "WAV"))
    monkeypatch.setitem(sys.modules, module, None)
    ffmpeg.ffmpeg.cache_clear()
    files = [tmp_path / name for name in "abbb"]
    pipe = pipeline(
        lambda: fn.decoders.audio(fn.readers.file(files=files)[0])[0], 4, on_error="skip"
    )
    with pytest.raises(PipelineError, match=rf"\[{extra}\] extra"):
        pipe.run()


# Claims


def claiming_frames(file, frames):
    facts = int.from_bytes(file[18:26]) >> 36 << 36 | frames
    return file[:18] + facts.to_bytes(8) + file[26:]


@pytest.mark.parametrize(
    "make",
    [
        lambda: by_libsndfile(tone(), "WAV", rate=1),
        lambda: by_libsndfile(tone(), "AIFF", rate=1),
        lambda: by_libsndfile(tone(), "FLAC", rate=1),
        lambda: claiming_frames(by_libsndfile(tone(), "FLAC"), 2**29),
        lambda: b"".join(by_libsndfile(tone(), "WAV", rate=rate) for rate in (1, 16000)),
    ],
)
def test_a_small_file_that_claims_gigabytes_is_refused_and_can_be_skipped(tmp_path, make):
    (tmp_path / "good").write_bytes(by_libsndfile(tone(), "WAV"))
    tracemalloc.start()
    try:
        assert_refused(tmp_path, make(), "too many", sample_rate=16000)
        assert tracemalloc.get_traced_memory()[1] < 2**28
    finally:
        tracemalloc.stop()

    def graph():
        files, _ = fn.readers.file(files=[tmp_path / "bad", *[tmp_path / "good"] * 3])
        return fn.decoders.audio(files, sample_rate=16000)[0]

    pipe = pipeline(graph, 4, on_error="skip")
    assert [len(sound) for sound in samples(pipe.run()[0])] == [32000] * 4
    assert [source for source, _ in pipe.skipped] == [str(tmp_path / "bad")]

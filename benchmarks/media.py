"""Time the decoding of video and of compressed sound on one thread, beside other libraries.

    python media.py video PHOTOS      H.264 clips at 360p and 720p, against torchcodec
    python media.py sound SPEECH      Opus, MP3, Vorbis and AAC, against PyAV, soundfile, torchcodec

Times are CPU time for one sample. torchcodec is no dependency of feedline's: install it, and an
FFmpeg that it can load, to get its column. The column "floor" is PyAV decoding the same packets
from memory, and doing nothing with the frames.
"""

import argparse
import contextlib
import io
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import av
import numpy as np
import soundfile
from PIL import Image

from feedline import fn, pipeline_def

VIDEOS, FRAMES, CLIP, STRIDE, SIDE, CROP = 20, 300, 16, 2, 256, 224
SOUND_LENGTH = 6 * 46080  # about six seconds, and whole frames of every codec
SPEECH_RATE = 16000
SOUNDS = {  # by the file's name: FFmpeg's encoder, the rate, the channels and bits a second
    "speech.opus": ("libopus", 48000, 1, 24000),
    "stereo.opus": ("libopus", 48000, 2, 96000),
    "speech.mp3": ("libmp3lame", 48000, 1, 64000),
    "stereo.mp3": (None, 44100, 2, None),  # by libsndfile
    "stereo.ogg": (None, 44100, 2, None),  # Vorbis
    "stereo.m4a": ("aac", 44100, 2, 128000),
    "stereo.webm": ("libopus", 48000, 2, 96000),
}


def torchcodec_decoders():
    try:
        import torch
        from torchcodec import decoders
    except (ImportError, RuntimeError) as error:
        print(f"torchcodec is left out: {str(error).splitlines()[0]}")
        return None
    torch.set_num_threads(1)
    return decoders


def print_row(title, contestants, rounds):
    """Each contestant does some samples, and returns their count. They take turns."""
    times = {name: [] for name in contestants}
    for _ in range(rounds + 1):
        for name, contestant in contestants.items():
            began = time.process_time()
            count = contestant()
            times[name].append((time.process_time() - began) / count)
    medians = {name: statistics.median(each[1:]) for name, each in times.items()}
    cells = [
        f"{name} {seconds * 1e3:.2f} ms ({seconds / medians['feedline']:.2f}x)"
        for name, seconds in medians.items()
    ]
    print(f"{title:<28}", ", ".join(cells), flush=True)


def running(graph, batch_size):
    """Nothing is prefetched, so all of a batch's time falls within its call."""
    options = {"num_threads": 1, "exec_async": False, "exec_pipelined": False}
    pipe = pipeline_def(graph)(batch_size=batch_size, **options)
    return lambda: len(pipe.run()[0])


def write_video(path, photos, height):
    """Pan over a collage, with x264's usual B-frames and a key frame every two seconds."""
    width = height * 16 // 9
    tiles = [Image.open(photo).convert("RGB").resize((height, height)) for photo in photos]
    scene = np.hstack(tiles)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"g": "60", "preset": "fast"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
        for number in range(FRAMES):
            picture = np.ascontiguousarray(scene[:, number * height // 170 :][:, :width])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())


def video_contestants(path, decoders, is_resized):
    """A clip from each of more files than stay open, as a dataset of short videos has it."""
    reach = (CLIP - 1) * STRIDE + 1
    starts = np.random.default_rng(0).integers(0, FRAMES - CLIP * STRIDE, VIDEOS).tolist()
    paths = [shutil.copyfile(path, path.with_stem(f"{path.stem}-{n}")) for n in range(VIDEOS)]
    rows = [f"{name} 0 {at} {at + CLIP * STRIDE}\n" for name, at in zip(paths, starts, strict=True)]
    (listing := path.with_suffix(".txt")).write_text("".join(rows))

    def graph():
        clip, _label = fn.experimental.readers.video(
            file_list=listing,
            file_list_format="frames",
            sequence_length=CLIP,
            stride=STRIDE,
            random_shuffle=True,
        )
        if is_resized:
            clip = fn.crop(fn.resize(clip, resize_shorter=SIDE), crop=(CROP, CROP))
        return clip

    def with_torchcodec():
        from torchvision.transforms.v2 import functional

        for name, start in zip(paths, starts, strict=True):
            decoder = decoders.VideoDecoder(name, num_ffmpeg_threads=1, seek_mode="approximate")
            clip = decoder.get_frames_in_range(start, start + reach, STRIDE).data
            if is_resized:
                functional.center_crop(functional.resize(clip, [SIDE]), [CROP]).contiguous()
        return len(paths)

    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        packets = [packet for packet in container.demux(stream) if packet.size]
        codec, times = av.CodecContext.create("h264", "r"), sorted(each.pts for each in packets)
        codec.extradata, codec.thread_count = stream.codec_context.extradata, 1

    def floor():
        for start in starts:
            wanted = set(times[start : start + reach : STRIDE])
            keys = [n for n, each in enumerate(packets) if each.is_keyframe]
            first = max(key for key in keys if packets[key].pts <= times[start])
            last = max(n for n, each in enumerate(packets) if each.pts in wanted)
            codec.flush_buffers()
            for packet in packets[first : last + 1]:
                codec.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
                codec.decode(packet)
        return len(starts)

    rivals = {"torchcodec": with_torchcodec} if decoders else {}
    return {"feedline": running(graph, len(paths)), **rivals, "floor": floor}


def race_video(photos, folder, decoders, rounds):
    for height in (360, 720):
        if not (path := folder / f"{height}.mp4").exists():
            write_video(path, sorted(photos.rglob("*.[jJ][pP]*[gG]"))[:4], height)
        for title, is_resized in ("whole frames", False), (f"resized to {CROP}", True):
            print_row(f"{height}p, {title}", video_contestants(path, decoders, is_resized), rounds)


def write_sound(path, speech, encoder, rate, channels, bit_rate):
    places = np.arange(SOUND_LENGTH) * SPEECH_RATE / rate
    rows = [np.interp(places + 9999 * n, np.arange(len(speech)), speech) for n in range(channels)]
    values = np.float32(rows)
    if encoder is None:
        soundfile.write(path, values.T, rate)
        return
    with av.open(str(path), "w") as container:
        layout = "mono" if channels == 1 else "stereo"
        stream = container.add_stream(encoder, rate, layout=layout, bit_rate=bit_rate)
        for start in range(0, len(places), 1024):
            frame = av.AudioFrame.from_ndarray(values[:, start:][:, :1024].copy(), "fltp", layout)
            frame.rate, frame.pts = rate, start
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def sound_contestants(path, decoders, rate):
    """With a `rate`, the sound is also mixed down and resampled."""
    data, count = path.read_bytes(), 4

    def graph():
        file = fn.external_source(lambda: [np.frombuffer(data, np.uint8)] * count)
        return fn.decoders.audio(file, sample_rate=rate or 0, downmix=bool(rate))[0]

    def with_pyav():
        with av.open(io.BytesIO(data)) as container:
            frames = list(container.decode(audio=0))
        if rate:
            resampler = av.AudioResampler("fltp", "mono", rate)
            frames = [new for old in [*frames, None] for new in resampler.resample(old)]
        np.hstack([frame.to_ndarray() for frame in frames])

    def with_torchcodec():
        options = {"sample_rate": rate, "num_channels": 1} if rate else {}
        decoders.AudioDecoder(data, **options).get_all_samples()

    def with_soundfile():
        soundfile.read(io.BytesIO(data), dtype="float32")

    rivals = {"PyAV": with_pyav} | ({"torchcodec": with_torchcodec} if decoders else {})
    with contextlib.suppress(soundfile.LibsndfileError):
        with_soundfile()
        rivals |= {} if rate else {"soundfile": with_soundfile}
    return {"feedline": running(graph, count)} | {
        name: lambda rival=rival: len([rival() for _ in range(count)])
        for name, rival in rivals.items()
    }


def race_sound(recordings, folder, decoders, rounds):
    speech = np.hstack([soundfile.read(path)[0] for path in sorted(recordings.rglob("*.flac"))[:4]])
    for name, encoding in SOUNDS.items():
        write_sound(folder / name, speech, *encoding)
        for title, rate in ("as it is", None), ("to 16 kHz", SPEECH_RATE):
            print_row(f"{name}, {title}", sound_contestants(folder / name, decoders, rate), rounds)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("kind", choices=["video", "sound"])
    parser.add_argument("data", type=Path, help="a folder of JPEGs, or of FLAC files at 16 kHz")
    parser.add_argument("--rounds", type=int, default=5, help="figures to take the median of")
    parser.add_argument("--keep", type=Path, help="a folder to keep the encoded files in")
    options = parser.parse_args()
    race = race_video if options.kind == "video" else race_sound
    with tempfile.TemporaryDirectory() as folder:
        race(options.data, options.keep or Path(folder), torchcodec_decoders(), options.rounds)


if __name__ == "__main__":
    main()

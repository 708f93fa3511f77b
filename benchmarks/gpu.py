"""Checks the CUDA back end on this machine's GPU, and times it beside its peers.

    python benchmarks/gpu.py [--photos FOLDER]

It runs this checkout, and needs only NumPy, Numba, Pillow, CuPy, nvJitLink and PyTorch, with no
network. torchvision, nvImageCodec and DALI are timed if they are installed. Every part runs in a
process of its own with a time limit, and the limits add up to under eight minutes. It prints where
each step ran, and exits with 1 if a check fails, or if any work fell back to the CPU.
"""

import argparse
import collections
import contextlib
import importlib
import importlib.util
import itertools
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
import wave
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
CHECK_SECONDS, TIMING_SECONDS = 150, 29  # the check also compiles the kernels
PEERS_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"  # "cpu" only in a rehearsal
PIPELINES = {"feedline": "feedline", "DALI": "nvidia.dali"}
DECODERS = {"torchvision": "torchvision", "nvImageCodec": "nvidia.nvimgcodec"}


# Data


def size_of_photo(random):
    """As in ImageNet, most are 500 pixels long, some are small and a few are large."""
    kind = random.random()
    longer = 500 if kind < 0.75 else random.integers(*(100, 500) if kind < 0.96 else (600, 1600))
    size = int(longer), int(longer * random.choice([0.56, 0.67, 0.75, 0.75, 1]))
    return size if random.random() < 0.8 else size[::-1]


def write_photo(path, seed):
    """Write a picture whose detail varies across it, and from one picture to the next."""
    random = np.random.default_rng(seed)
    size = size_of_photo(random)

    def waves(count, bands):
        coarse = random.integers(0, 256, (count, count, bands), np.uint8).squeeze()
        return np.atleast_3d(Image.fromarray(coarse).resize(size, Image.BICUBIC)).astype("f4") - 128

    detail = np.maximum(waves(4, 1) / 64 + 1, 0) * random.lognormal(0, 0.6)
    grain = 5 * random.standard_normal((*size[::-1], 1), "f4") + waves(size[0] // 3, 3) / 9
    pixels = (128 + waves(12, 3) * 0.8 + detail * grain).clip(0, 255).astype(np.uint8)
    if seed % 12 == 5:  # a plain background
        pixels[: size[1] // 3] = pixels[:, : size[0] // 4] = 255
    picture = Image.fromarray(pixels).convert("L" if seed % 50 == 7 else "RGB")
    if seed % 4:
        picture.save(path, quality=96, subsampling=0, optimize=True)
    else:
        restarts = {"restart_marker_rows": int(seed % 5 == 0)}
        picture.save(path, quality=int(random.integers(70, 99)), subsampling=2, **restarts)


def write_utterance(path, seed):
    random = np.random.default_rng(seed)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(random.normal(0, 2000, random.integers(2, 16) * 16000).astype("<i2"))


def make_data(folder, options):
    jobs = [(write_utterance, f"speech/0/{n}.wav", n) for n in range(options.batch)]
    if not options.photos:
        jobs += [(write_photo, f"photos/0/{n}.jpg", n) for n in range(4 * options.batch)]
    for kind in ("photos", "speech"):
        (folder / kind / "0").mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda job: job[0](folder / job[1], job[2]), jobs))


# The pipelines, for feedline and for DALI


def train(dali, options, decoder):
    fn = dali.fn
    jpeg, _ = fn.readers.file(file_root=options.photos, random_shuffle=True, name="reader")
    image = fn.decoders.image_random_crop(jpeg, device=decoder, random_area=[0.08, 1.0])
    image = fn.resize(image, size=(224, 224), interp_type=dali.types.INTERP_TRIANGULAR)
    return fn.crop_mirror_normalize(image, mirror=fn.random.coin_flip(), mean=MEAN, std=STD)


def val(dali, options, decoder):
    fn = dali.fn
    jpeg, _ = fn.readers.file(file_root=options.photos, name="reader")
    image = fn.resize(fn.decoders.image(jpeg, device=decoder), resize_shorter=256)
    return fn.crop_mirror_normalize(image, crop=(224, 224), mean=MEAN, std=STD)


def speech(dali, options, decoder):
    fn = dali.fn
    encoded, _ = fn.readers.file(file_root=f"{options.data}/speech", name="reader")
    audio, _ = fn.decoders.audio(encoded, dtype=dali.types.FLOAT, downmix=True)
    audio = fn.preemphasis_filter(audio.gpu() if decoder == "mixed" else audio)
    power = fn.spectrogram(audio, nfft=512, window_length=320, window_step=160)
    mel = fn.mel_filter_bank(power, sample_rate=16000, nfilter=64)
    log = fn.to_decibels(mel, multiplier=math.log(10), reference=1.0, cutoff_db=math.log(1e-20))
    return fn.pad(fn.normalize(log, axes=[1]), axes=[1], align=16)


def decode(dali, options, decoder):
    jpeg, _ = dali.fn.readers.file(file_root=options.photos, name="reader")
    return dali.fn.decoders.image_random_crop(jpeg, device=decoder)


def randaugment(dali, options, decoder):
    policy = importlib.import_module(f"{dali.__name__}.auto_aug.rand_augment")
    image = dali.fn.crop(decode(dali, options, decoder), crop=(96, 96), out_of_bounds_policy="pad")
    return policy.rand_augment(image, n=1, m=9, shape=[96, 96])


WORKLOADS = {"train": train, "val": val, "speech": speech}
TOLERANCES = {decode: 0, train: 1.01 / min(STD), val: 1.01 / min(STD), speech: 0.01, randaugment: 1}


def batch_size(graph, options):
    return max(options.batch // 4, 1) if graph is speech else options.batch


def build(module, graph, options, on_gpu=True):
    dali = importlib.import_module(module)
    define = dali.pipeline_def(graph, enable_conditionals=graph is randaugment)
    settings = {"num_threads": options.threads, "device_id": 0 if on_gpu else None, "seed": 1}
    pipe = define(
        dali,
        options,
        "mixed" if on_gpu else "cpu",
        batch_size=batch_size(graph, options),
        **settings,
    )
    pipe.build()
    return pipe


def tensors(module, pipe):
    plugin = importlib.import_module(f"{module}.plugin.pytorch")
    return (batch[0]["x"] for batch in plugin.DALIGenericIterator(pipe, ["x"]))


def outputs(pipe):
    return (pipe.run()[0].as_tensor() for _ in itertools.count())


def synchronize():
    if torch.cuda.is_available():
        torch.cuda.synchronize()


# Checks


def verdict(worst, allowed):
    return bool(worst <= allowed), f"differs by {worst:.3g} at most"


def check_places(pipe, samples):
    """Return whether all the work that could run on the GPU did, and where each step ran."""
    steps = re.findall(r"^[ \d.]*(\S+) at .*?\((.*runs on (?:GPU|the CPU))", pipe.explain(), re.M)
    on_gpu = [name for name, notes in steps if notes.endswith("GPU")]
    on_cpu = [name for name, notes in steps if notes.endswith("CPU") and "constant" not in notes]
    backend = pipe._runtime.executor.backend
    counts = dict(backend.gpu.on_host) if backend else {}
    for ordinary in ("Stored", "KeptOnHost"):  # what steps that were placed on the CPU made
        counts.pop(ordinary, None)
    text = f"on the GPU: {', '.join(dict.fromkeys(on_gpu)) or 'nothing'}"
    text += f"; on the CPU: {', '.join(dict.fromkeys(on_cpu))}" * bool(on_cpu)
    text += f"; left to the CPU by the data: {counts}" * bool(counts)
    # Your own photographs may have some that only the CPU decodes, such as progressive ones.
    is_few = counts.pop("Decoded", 0) <= samples
    return bool(on_gpu and not on_cpu and not counts and is_few), text


def check_graph(graph, options):
    gpu, cpu = (build("feedline", graph, options, on_gpu) for on_gpu in (True, False))
    batches, worst = [gpu.run()[0] for _ in range(4 if graph is decode else 2)], 0.0
    are_made_up = options.photos.startswith(str(options.data))
    places = check_places(gpu, 0 if are_made_up else len(batches) * options.batch // 5)
    for batch in batches:
        for one, other in zip(batch.as_cpu(), cpu.run()[0], strict=True):
            worst = np.maximum(worst, np.abs(np.array(one, np.float32) - np.array(other)).max())
    name = graph.__name__
    return {
        f"where {name} ran": places,
        f"{name} against the CPU": verdict(worst, TOLERANCES[graph]),
    }


def keep_busy():
    """Queue some milliseconds of work on PyTorch's current stream."""
    side = 8192 if torch.cuda.is_available() else 8
    matrix = torch.ones(side, side, device=PEERS_DEVICE)
    for _ in range(3):
        torch.mm(matrix, matrix)


def on_stream(stream):
    """Make a CuPy stream PyTorch's current one."""
    if not torch.cuda.is_available():
        return contextlib.nullcontext()
    return torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr))


def check_feeding(library):
    """Feed an array on the GPU that a busy stream has yet to write."""
    import cupy

    feedline = importlib.import_module("feedline")
    graph = feedline.pipeline_def(lambda: feedline.fn.external_source(name="x", device="gpu") + 1)
    pipe, values = graph(batch_size=4, device_id=0), np.arange(4000, dtype="f4").reshape(4, -1)
    pipe.build()
    ready, late = cupy.asarray(values), cupy.asarray(0 * values)
    cupy.cuda.runtime.deviceSynchronize()
    stream = cupy.cuda.Stream(non_blocking=True).use()
    with on_stream(stream):
        fed = late if library == "CuPy" else torch.from_dlpack(late)
        keep_busy()
        cupy.copyto(late, ready)
        pipe.feed_input("x", fed)
    (batch,) = pipe.run()
    is_current = cupy.cuda.get_current_stream() is stream
    cupy.cuda.Stream.null.use()
    stayed, places = check_places(pipe, 0)
    is_equal, text = verdict(np.abs(batch.as_cpu().as_array() - 1 - values).max(), 0)
    text += "; CuPy's current stream has changed" * (not is_current)
    return is_equal and stayed and is_current, f"{text}; {places}"


def check_capture(options):
    """Capture a CUDA graph, in the default mode, while the pipeline works ahead."""
    pipe, graph = build("feedline", train, options), torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        (ones := torch.ones(8, device="cuda")).add(1)
        pipe.run()
        graph.capture_begin()
        twos = ones.add(1)
        time.sleep(0.5)
        graph.capture_end()
        graph.replay()
    synchronize()
    return verdict(float((twos - 2).abs().max()), 0)


def check_hand_off(batches, options):
    """Read each batch late, on a stream that is busy, and let go of it at once."""
    reference, kept = build("feedline", train, options, on_gpu=False), []
    has_gpu = torch.cuda.is_available()
    with torch.cuda.stream(torch.cuda.Stream()) if has_gpu else contextlib.nullcontext():
        for batch in itertools.islice(batches, 12):
            keep_busy()
            kept.append(batch[:, :, ::16].clone())
    synchronize()
    wanted = [reference.run()[0].as_array()[:, :, ::16].copy() for _ in kept]
    worst = np.abs(torch.stack(kept).cpu().numpy() - wanted).max()
    return verdict(worst, TOLERANCES[train])


def check(options):
    """Return whether each check passed, and what it found."""
    found = {"feeding a CuPy array": check_feeding("CuPy")}
    for graph in TOLERANCES:
        found |= check_graph(graph, options)
    ways = {"the iterator": lambda pipe: tensors("feedline", pipe)}
    if torch.cuda.is_available():
        found["feeding a PyTorch tensor"] = check_feeding("PyTorch")
        found["capturing a CUDA graph"] = check_capture(options)
        ways["DLPack"] = lambda pipe: map(torch.from_dlpack, outputs(pipe))
        ways["the array interface"] = lambda pipe: (
            torch.as_tensor(batch, device="cuda:0") for batch in outputs(pipe)
        )
    for name, way in ways.items():
        batches = way(build("feedline", train, options))
        found[f"hand-off by {name} to a busy stream"] = check_hand_off(batches, options)
    return found


# Peers that only decode. PyTorch does the rest, and threads read the files ahead.


def window(height, width, workload, random):
    if workload == "val":
        side = min(height, width) * 224 // 256
        return (height - side) // 2, (width - side) // 2, side, side
    area, ratio = random.uniform(0.08, 1) * height * width, (4 / 3) ** random.uniform(-1, 1)
    rows, columns = min(int((area / ratio) ** 0.5), height), min(int((area * ratio) ** 0.5), width)
    return random.integers(height - rows + 1), random.integers(width - columns + 1), rows, columns


def decoder_of(peer, options):
    """Return a function from a list of files' bytes to a list of CHW tensors."""
    if peer == "torchvision":
        from torchvision.io import ImageReadMode, decode_jpeg

        return lambda files: decode_jpeg(
            list(map(torch.from_numpy, files)), ImageReadMode.RGB, device=PEERS_DEVICE
        )
    from nvidia import nvimgcodec

    if PEERS_DEVICE == "cuda":
        decoder = nvimgcodec.Decoder(max_num_cpu_threads=options.threads)
        return lambda files: [torch.from_dlpack(x).permute(2, 0, 1) for x in decoder.decode(files)]
    backends = [nvimgcodec.Backend(nvimgcodec.BackendKind.CPU_ONLY)]
    decoder = nvimgcodec.Decoder(nvimgcodec.NVIMGCODEC_DEVICE_CPU_ONLY, backends=backends)
    return lambda files: [
        torch.from_numpy(np.array(x)).permute(2, 0, 1) for x in decoder.decode(files, cuda_stream=0)
    ]


def peer_batches(peer, workload, options):
    paths = [p for p in Path(options.photos).glob("*/*") if p.suffix.lower() in (".jpg", ".jpeg")]
    decode_files, random = decoder_of(peer, options), np.random.default_rng(0)
    mean, std = (torch.tensor(v, device=PEERS_DEVICE)[:, None, None] for v in (MEAN, STD))
    order, pool = itertools.cycle(paths), ThreadPoolExecutor(options.threads)

    def read_ahead():
        return pool.map(lambda p: np.fromfile(p, np.uint8), itertools.islice(order, options.batch))

    files = read_ahead()
    while True:
        ready, files, crops = list(files), read_ahead(), []
        if workload == "decode":
            yield decode_files(ready)
            continue
        for image in decode_files(ready):
            top, left, rows, columns = window(*image.shape[1:], workload, random)
            crop = image[None, :, top : top + rows, left : left + columns].float()
            crops.append(
                torch.nn.functional.interpolate(crop, 224, mode="bilinear", antialias=True)
            )
        batch = torch.cat(crops)
        if workload == "train":
            batch[::2] = batch[::2].flip(3)
        yield (batch - mean) / std


# Timing


def rate(batches, seconds=math.inf, samples=math.inf):
    synchronize()
    start, count = time.perf_counter(), 0
    while count < samples and time.perf_counter() - start < seconds:
        count += len(next(batches))
    synchronize()
    return count / (time.perf_counter() - start)


def copy_rates(gpu, size):
    """Return the bytes a second of an upload from pinned memory, and of a copy on the GPU."""
    driver, stream, rates = gpu.driver, gpu.uploads.ptr, []
    target = gpu.lend(size)
    for source in (gpu.lend(size, pinned=True), gpu.lend(size)):
        marks = []
        for _ in range(6):
            driver.copy(target.address, source.address, size, stream)
            marks.append(driver.mark(stream, timed=True))
        marks[-1].synchronize()
        rates.append(5 * size / driver.seconds_between(marks[0], marks[-1]))
    return rates


def stage_report(pipe, batches):
    gpu, runs = pipe._runtime.executor.backend.gpu, 10
    time.sleep(0.5)  # until the queue is full, so that whole batches are counted
    gpu.spans = spans = []
    size = max(next(batches).nbytes for _ in range(runs))
    time.sleep(0.5)
    gpu.spans, seconds = None, collections.Counter()
    for name, _, start, end in spans:
        end.synchronize()
        seconds[name] += gpu.driver.seconds_between(start, end) / runs
    uploaded, (up, across) = sum(span[1] for span in spans) / runs, copy_rates(gpu, size)
    lines = [f"copies run at {up / 1e9:.1f} GB/s up, and {across / 1e9:.1f} GB/s on the GPU"]
    for name, spent in seconds.items():
        floor, what = size / across, f"a copy of the {size / 1e6:.1f} MB batch"
        if name == "upload":
            floor, what = uploaded / up, f"a plain upload of its {uploaded / 1e6:.1f} MB"
        lines.append(f"{name:<18}{1000 * spent:9.3f} ms a batch {spent / floor:8.2f} x {what}")
    return lines


def timing(contender, workload, options):
    if contender in DECODERS:
        result = {}
        for key, work in (("later", workload), ("decoding alone", "decode")):
            batches = peer_batches(contender, work, options)
            rate(batches, samples=2 * options.batch)
            result[key] = rate(batches, options.seconds / 2)
        return result
    module, on_gpu = PIPELINES[contender], contender == "feedline" or PEERS_DEVICE == "cuda"
    pipe = build(module, WORKLOADS[workload], options, on_gpu)
    batches = tensors(module, pipe)
    next(batches)
    result = {"first epoch": rate(batches, samples=pipe.epoch_size("reader"))}
    result["later"] = rate(batches, options.seconds)
    return result | ({"stages": stage_report(pipe, batches)} if contender == "feedline" else {})


def in_child(options, limit, *task):
    """Return a task's result, or the reason why there is none."""
    settings = [f"--{k}={v}" for k, v in vars(options).items() if k != "task"]
    command = [sys.executable, __file__, *settings, "--task", *task]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=limit * options.patience
        )
    except subprocess.TimeoutExpired:
        return "it ran out of time"
    if done.returncode:
        return f"it ended with status {done.returncode}: {done.stderr.strip()[-1500:]}"
    if task == ("check",):  # such as why a self-test failed
        print(*(line for line in done.stderr.splitlines(True) if "self-test" in line), end="")
    return json.loads(done.stdout.splitlines()[-1])


def is_installed(module):
    with contextlib.suppress(ImportError):
        return importlib.util.find_spec(module) is not None


def race(workload, options):
    """Print the rates, and return whether feedline has one."""
    print(f"\n{workload}, in samples a second")
    rates = {}
    for name, module in (PIPELINES | ({} if workload == "speech" else DECODERS)).items():
        result = "not installed"
        if is_installed(module):
            result = in_child(options, TIMING_SECONDS, name, workload)
        if isinstance(result, str):
            print(f"  {name:<14}{result}")
            continue
        rates[name] = result["later"]
        other = "decoding alone" if name in DECODERS else "first epoch"
        print(f"  {name:<14}{rates[name]:>10,.0f}  ({other} {result[other]:,.0f})", flush=True)
        for line in result.get("stages", ()):
            print(f"      {line}")
    ours = rates.pop("feedline", None)
    if ours and rates:
        best = max(rates, key=rates.get)
        print(f"  feedline runs at {ours / rates[best]:.2f} x the fastest peer, {best}")
    return ours is not None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add(
        "--photos", help="some thousands of JPEGs, in a subfolder for each class (default: made up)"
    )
    add("--batch", type=int, default=256)
    add("--threads", type=int, default=min(os.cpu_count(), 16))
    add("--seconds", type=float, default=5, help="for each timing")
    add("--patience", type=float, default=1, help="multiplies the time limits")
    add("--data", help=argparse.SUPPRESS)
    add("--task", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.task:
        print(json.dumps(timing(*options.task, options) if options.task[1:] else check(options)))
        return 0
    with tempfile.TemporaryDirectory() as options.data:
        paths = [str(Path(__file__).resolve().parents[1] / "src"), os.environ.get("PYTHONPATH")]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        os.environ.setdefault("FEEDLINE_CACHE_DIR", f"{options.data}/cache")
        make_data(Path(options.data), options)
        machine = torch.cuda.get_device_name() if PEERS_DEVICE == "cuda" else "No GPU: a rehearsal"
        print(f"{machine}; {options.threads} threads; {options.photos or 'made-up photos'}")
        options.photos = options.photos or f"{options.data}/photos"
        if isinstance(checks := in_child(options, CHECK_SECONDS, "check"), str):
            print(f"The checks failed: {checks}")
            return 1
        for name, (passed, text) in checks.items():
            print(f"{'ok  ' if passed else 'FAIL'} {name}: {text}")
        raced = [race(workload, options) for workload in WORKLOADS]
    return 0 if all(raced) and all(passed for passed, _ in checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())

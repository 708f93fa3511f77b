"""Time ResNet-50's training input from RecordIO shards, on disk and behind a slow S3 endpoint.

    python remote.py PHOTOS                  30 ms a request
    python remote.py PHOTOS --need 0.8       exit 1 unless 80% of the local speed is kept

The endpoint is a small server on 127.0.0.1 that waits before each answer. It runs on the same
cores as the pipeline, so its work counts against the remote figure. The shards are far larger
than the read-ahead, and no record is read twice. Each measurement is a fresh process.
It needs feedline's `remote` and `test` extras.
"""

import argparse
import itertools
import json
import os
import re
import socketserver
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

sys.dont_write_bytecode = True

import race_data  # noqa: E402
from race_workloads import IMAGENET  # noqa: E402

BATCH, SHARDS, WARM_UP = 50, 64, 2000  # every shard is the same file of 1,000 photographs


class Endpoint(socketserver.StreamRequestHandler):
    """Answers S3's HEAD and GET with as little work as it can. It checks no signature."""

    disable_nagle_algorithm = True

    def handle(self):
        while head := b"".join(itertools.takewhile(bytes.strip, self.rfile)):
            self.answer(head.decode())

    def answer(self, head):
        time.sleep(self.server.latency)
        method, target = head.split()[:2]
        path = self.server.stem.with_suffix(Path(target).suffix)
        if not path.exists():  # the manifest
            self.wfile.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
            return
        size, status, extra = path.stat().st_size, "200 OK", ""
        start, count = 0, size
        if wanted := re.search(r"range: bytes=(\d+)-(\d+)", head, re.IGNORECASE):
            start, last = int(wanted[1]), min(int(wanted[2]), size - 1)
            count, status = last + 1 - start, "206 Partial Content"
            extra = f"Content-Range: bytes {start}-{last}/{size}\r\n"
        marks = 'ETag: "1"\r\nLast-Modified: Mon, 01 Jan 2024 00:00:00 GMT\r\n'
        self.wfile.write(
            f"HTTP/1.1 {status}\r\nContent-Length: {count}\r\n{extra}{marks}\r\n".encode()
        )
        if method == "GET":
            self.server.sent.append(count)
            with path.open("rb") as file:
                self.connection.sendfile(file, start, count)


class Server(socketserver.ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 256

    def handle_error(self, *_):
        if not isinstance(sys.exception(), OSError):  # a client hangs up as it ends
            super().handle_error(*_)


def measure(stems, threads, samples):
    import feedline
    from feedline import fn

    @feedline.pipeline_def(batch_size=BATCH, num_threads=threads, device_id=None, seed=1)
    def train():
        paths, indexes = ([f"{stem}.{suffix}" for stem in stems] for suffix in ("rec", "idx"))
        jpeg, label = fn.readers.mxnet(path=paths, index_path=indexes, random_shuffle=True)
        image = fn.decoders.image_random_crop(jpeg, random_area=[0.08, 1.0], num_attempts=100)
        image = fn.resize(image, size=(224, 224), interp_type=feedline.types.INTERP_TRIANGULAR)
        return fn.crop_mirror_normalize(image, mirror=fn.random.coin_flip(), **IMAGENET), label

    began, pipe = time.perf_counter(), train()
    pipe.run()
    start = time.perf_counter() - began
    for _ in range(WARM_UP // BATCH):
        pipe.run()
    began, spent = time.perf_counter(), time.process_time()
    for _ in range(samples // BATCH):
        images, _ = pipe.run()
    return {
        "rate": samples / (time.perf_counter() - began),
        "cpu": (time.process_time() - spent) / samples,
        "start": start,
        "sum": float(images.at(0).sum()),
    }


def environment_for(server):
    """Name the endpoint and dummy keys, and hide the machine's own AWS settings."""
    kept = {k: v for k, v in os.environ.items() if not re.match(r"AWS_|\w+_PROXY$", k.upper())}
    absent = str(server.stem.with_name("absent"))
    return kept | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_address[1]}",
        "AWS_ACCESS_KEY_ID": "benchmark",
        "AWS_SECRET_ACCESS_KEY": "benchmark",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": absent,
        "AWS_SHARED_CREDENTIALS_FILE": absent,
    }


def compare(stem, args):
    """Print the figures, and return the share of the local speed that is kept."""
    places = {"local": [stem] * SHARDS, "remote": [f"s3://bucket/{i}" for i in range(SHARDS)]}
    runs = {name: [] for name in places}
    with Server(("127.0.0.1", 0), Endpoint) as server:
        server.stem, server.latency, server.sent = stem, args.latency / 1000, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for _ in range(args.rounds):
            for name, stems in places.items():
                command = [sys.executable, __file__, "--child", args.threads, args.samples, *stems]
                output = subprocess.check_output(
                    list(map(str, command)), env=environment_for(server), timeout=600
                )
                runs[name].append(json.loads(output))
        server.shutdown()
    if len({run["sum"] for side in runs.values() for run in side}) != 1:
        sys.exit("The local and the remote pipeline gave different batches.")
    for name, side in runs.items():
        rate, cpu, start = (statistics.median(r[k] for r in side) for k in ("rate", "cpu", "start"))
        print(f"{name}: {rate:.0f} samples/s, {cpu * 1e6:.0f} us of CPU each, start {start:.1f} s")
    shares = sorted(far["rate"] / near["rate"] for near, far in zip(*runs.values(), strict=True))
    print(
        f"at {args.latency:g} ms a request, {statistics.median(shares):.0%} of the local speed is "
        f"kept ({shares[0]:.0%} to {shares[-1]:.0%}); {len(server.sent) // args.rounds} requests "
        f"for {sum(server.sent) / args.rounds / 1e6:.0f} MB in each run"
    )
    return statistics.median(shares)


def main():
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(measure(sys.argv[4:], int(sys.argv[2]), int(sys.argv[3]))))
        return 0
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="a folder of JPEG photographs")
    parser.add_argument("--latency", type=float, default=30, help="milliseconds for each request")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--samples", type=int, default=20000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--need", type=float, default=0, help="least share of the local speed")
    args = parser.parse_args()
    return int(compare(race_data.prepare(args.photos, None) / "timed" / "photos", args) < args.need)


if __name__ == "__main__":
    sys.exit(main())

"""Time a 256 x 256 crop of a 4096 x 4096 image in several formats, beside DALI.

    python crops.py PHOTO

The image is the photograph repeated. A figure is the least CPU time of a few crops, on one thread,
and includes reading the file. It needs feedline's `test` extra.
"""

import importlib
import sys
import tempfile
import time
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

SIDE, CROP, ROUNDS = 4096, 256, 8
TILES = {"tile": (256, 256)}
TIFFS = {
    "TIFF, LZW tiles": {"compression": "lzw", **TILES},
    "TIFF, deflated tiles": {"compression": "zlib", "predictor": True, **TILES},
    "TIFF, JPEG tiles": {"compression": "jpeg", **TILES},
    "TIFF, LZW strips": {"compression": "lzw", "rowsperstrip": 8},
    "TIFF, not compressed": {},
}


def milliseconds(module, path):
    dali = importlib.import_module(module)
    eager = {"exec_async": False, "exec_pipelined": False, "prefetch_queue_depth": 1}

    @dali.pipeline_def(batch_size=1, num_threads=1, device_id=None, **eager)
    def graph():
        files, _ = dali.fn.readers.file(files=[str(path)])
        return dali.fn.decoders.image_crop(files, crop=(CROP, CROP))

    pipe, times = graph(), []
    for _ in range(ROUNDS):
        began = time.process_time()
        pipe.run()
        times.append(time.process_time() - began)
    return 1000 * min(times)


def main(photo):
    pixels = np.asarray(Image.open(photo).convert("RGB"))
    pixels = np.tile(pixels, (*(SIDE // side + 1 for side in pixels.shape[:2]), 1))[:SIDE, :SIDE]
    print(f"{'':22}{'MB':>6}{'feedline, ms':>14}{'DALI, ms':>10}")
    with tempfile.TemporaryDirectory() as folder:
        for name in (*TIFFS, "JPEG 2000"):
            path = Path(folder, "image")
            if name in TIFFS:
                tifffile.imwrite(path, pixels, **TIFFS[name])
            else:
                path.write_bytes(imagecodecs.jpeg2k_encode(pixels, 40, reversible=False))
            ours, theirs = (milliseconds(module, path) for module in ("feedline", "nvidia.dali"))
            print(
                f"{name:22}{path.stat().st_size / 1e6:6.1f}{ours:14.1f}{theirs:10.1f}", flush=True
            )


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Runs a page's Python blocks in turn, in the current folder: `python run_page.py PAGE`.

A page may take for granted the usual imports, and what its function here provides. Every node and
every pipeline without arguments that a block leaves behind is then run too.
"""

import contextlib
import inspect
import json
import re
import runpy
import sys
import tarfile
from pathlib import Path

import numpy as np

import feedline
from feedline import fn, pipeline_def, types
from feedline.data_node import DataNode

EXAMPLES = Path(__file__).parents[2] / "examples"
TOOLS = Path(__file__).parents[1] / "tools"
PATHS = sorted(Path("images").rglob("*.jpg"))
UNTIL_THE_END = contextlib.ExitStack()


def decoded(**options):
    return fn.decoders.image(fn.readers.file(file_root="images", **options)[0])


def operators():
    files, labels = fn.readers.file(file_root="images")
    audio = types.Constant(np.sin(np.arange(4000, dtype=np.float32)))
    return {"files": files, "labels": labels, "images": fn.decoders.image(files), "audio": audio}


def colour_and_filters():
    return {"images": decoded()}


def audio():
    Path("speech").mkdir()
    runpy.run_path(EXAMPLES / "speech.py")["write_hums"](Path("speech"))
    return {}


def detection():
    Path("train2017").mkdir()
    _, drawn = runpy.run_path(EXAMPLES / "ssd.py")["draw_dataset"](Path("train2017"))
    document = json.loads(drawn.read_text())
    for entry in document["annotations"]:
        x, y, width, height = entry["bbox"]
        entry["segmentation"] = [[x, y, x + width, y, x, y + height]]
    Path("instances_train2017.json").write_text(json.dumps(document))
    for folder in ("images", "labels"):
        Path("pets", folder).mkdir(parents=True)
    for path in PATHS:
        Path("pets/images", path.name).write_bytes(path.read_bytes())
        Path("pets/labels", f"{path.stem}.txt").write_text("1 .5 .5 .4 .4 .5 .4 2 .4 .6 2 .6 .6 1")
    Path("pets/data.yaml").write_text("train: images\nnames: [cat, dog]\nkpt_shape: [3, 3]")
    return {}


def video():
    Path("train").mkdir()
    runpy.run_path(EXAMPLES / "video.py")["write_videos"](Path("train"))
    return {}


def readers():
    for name, mode in (("0.tar", "w"), ("1.tar.gz", "w:gz")):
        with tarfile.open(name, mode) as archive:
            archive.add(PATHS[0], "a.jpg")
            archive.add(PATHS[1], "a.cls")
    Path("volumes").mkdir()
    np.save("volumes/0.npy", np.zeros((70, 70, 70), np.uint8))
    return {"corner": fn.random.uniform(range=(0, 6), shape=3, dtype=types.INT32)}


def shards():
    Path("shards").mkdir()
    Path("label").write_text("281\n")
    for number in range(4):
        with tarfile.open(f"shards/{number:05}.tar", "w") as archive:
            for path in PATHS[number::4]:
                archive.add(path, path.name)
                archive.add("label", f"{path.stem}.cls")
    return {}


def remote():
    shards()
    server = runpy.run_path(TOOLS / "servers.py")["Server"](Path("shards").resolve())
    return {"bucket": UNTIL_THE_END.enter_context(server).url}


def tables():
    import pyarrow.parquet

    Path("data").mkdir()
    rows = [{"image": {"bytes": p.read_bytes()}, "label": 0, "caption": p.name} for p in PATHS]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "data/train-0.parquet")
    Path("label").write_text("281\n")
    with tarfile.open("0.tar", "w") as archive:
        archive.add("label", "a.txt")
        archive.add("label", "a.cls")
    return {}


def recipes():
    import recipe_checks

    detection(), video(), recipe_checks.write_data(PATHS)
    return {"check_at_the_end": recipe_checks.check}


def serving():
    return {"files": [np.fromfile(path, np.uint8) for path in PATHS[:3]]}


def python():
    from feedline.plugin.numba.fn import numba_function
    from feedline.plugin.pytorch.experimental import proxy

    class ImageFolder:
        def __init__(self, root, transform, loader):
            self.load = lambda number: transform(loader(PATHS[number]))

        def __len__(self):
            return len(PATHS)

        def __getitem__(self, number):
            return self.load(number), number

    @pipeline_def(batch_size=64)
    def transform():
        return fn.resize(fn.decoders.image(fn.external_source(name="file")), size=8)

    given = {"images": decoded(), "root": "images"}
    given |= {"numba_function": numba_function, "UINT8": types.UINT8, "proxy": proxy}
    read_bytes = lambda path: np.fromfile(path, np.uint8)  # noqa: E731
    return given | {"ImageFolder": ImageFolder, "pipe": transform(), "read_bytes": read_bytes}


def frameworks():
    import jax
    import paddle
    import tensorflow as tf

    @pipeline_def(batch_size=64)
    def classification():
        files, labels = fn.readers.file(file_root="images", name="Reader")
        return fn.cast(
            fn.resize(fn.decoders.image(files), size=[224, 224]), dtype=types.FLOAT
        ), labels

    @pipeline_def(batch_size=64)
    def with_inputs():
        return fn.external_source(name="images"), fn.external_source(name="masks")

    model = tf.keras.Sequential([tf.keras.layers.GlobalMaxPool2D(), tf.keras.layers.Dense(1)])
    model.compile(loss="mse")
    mesh = jax.sharding.Mesh(np.array(jax.devices()), "batch")
    given = {"pipe": classification(), "epochs": 1, "steps": 1, "train": lambda *_: None}
    given |= {"tf": tf, "paddle": paddle, "model": model, "root": "images", "state": None}
    return given | {
        "sharding": jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("batch")),
        "masking": with_inputs(),
        "samples": tf.data.Dataset.from_tensors(np.zeros((4, 4, 3), np.uint8)).repeat(),
        "batches": tf.data.Dataset.from_tensors(np.zeros((64, 4, 4), np.uint8)).repeat(),
        "dtypes": (tf.uint8, tf.uint8),
    }


def scaling():
    local_ray = runpy.run_path(TOOLS / "local_ray.py")["local_ray"]
    UNTIL_THE_END.enter_context(local_ray())
    return {}


def run_what_is_left(names):
    if nodes := [value for value in names.values() if isinstance(value, DataNode)]:
        pipeline_def(lambda: nodes)(batch_size=2).run()
    for value in names.values():
        if hasattr(value, "_is_pipeline_def") and not inspect.signature(value).parameters:
            pipe = value(batch_size=2)
            if all(feed.has_source for feed in pipe._runtime.schedule.feeds):
                pipe.run()


def run_page(page):
    names = {"np": np, "feedline": feedline, "fn": fn, "types": types, "pipeline_def": pipeline_def}
    topic = page.parent.name if page.parent.name == "operators" else page.stem.replace("-", "_")
    names |= globals().get(topic, dict)() | {"__name__": "page"}
    blocks = re.findall(
        r"^```python\n(.*?)^```$", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )
    for number, block in enumerate(blocks):
        source = Path(f"block{number}.py")  # conditionals need their source in a file
        source.write_text(block, "utf-8")
        before = dict(names)
        exec(compile(block, source, "exec"), names)
        run_what_is_left({k: v for k, v in names.items() if before.get(k) is not v})
    if "check_at_the_end" in names:
        names["check_at_the_end"](names)


if __name__ == "__main__":
    with UNTIL_THE_END:
        run_page(Path(sys.argv[1]))

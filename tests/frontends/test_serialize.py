import contextlib
import enum
import json
import types as python_types
import typing
import warnings
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, pipeline, samples

import feedline
from feedline import Pipeline, PipelineError, fn, types
from feedline._core.graph.arguments import Label
from feedline._core.graph.schema import SCHEMAS
from feedline._core.wire import encode
from feedline._frontends.serialization import messages
from feedline._frontends.serialization.special import WRITING
from feedline.plugin.triton import autoserialize, invoke_autoserialize

TESTS = Path(__file__).parents[1]
STORED = TESTS / "data" / "model.dali"  # `define(feedline, model).serialize()` in version 0.1.0
INPUT = [np.int32([[1, 2, 3], [4, 5, 6]]), np.int32([[9, 8]])]
MODEL_OUTPUTS = [
    [np.float32([[0.5, 4, 6], [8, 10, 11]]), np.float32([[10.5, 10]])],
    [np.uint8([3, 6]), np.uint8([8])],
    [np.int64([2, 3]), np.int64([1, 2])],
]


@pytest.fixture
def nvidia():
    with warnings.catch_warnings(action="ignore"):
        yield pytest.importorskip("nvidia.dali")


def define(dali, graph, **settings):
    settings = {"batch_size": 2, "num_threads": 1, "device_id": None, "seed": 3, **settings}
    return dali.pipeline_def(graph, enable_conditionals=True)(dali, **settings)


def load_and_run(dali, serialized, data=INPUT):
    pipe = dali.Pipeline.deserialize(serialized, prefetch_queue_depth=1)
    if data:
        pipe.feed_input("x", data)
    return [samples(batch) for batch in pipe.run()]


def assert_outputs(got, wanted):
    for one, other in zip(got, wanted, strict=True):
        assert_same(one, other)


def model(dali):
    x = dali.fn.external_source(name="x", dtype=dali.types.INT32, ndim=2, layout="HW")
    mixed = dali.math.clamp(x * 2 - (x == 1) * 1.5, 0, 11) - (x > 6) * (10 - x) * 0.5
    return mixed, dali.fn.cast(x[:, -1], dtype=dali.types.UINT8), x.shape()


def arithmetic(dali):
    x, constant = dali.fn.external_source(name="x"), dali.types.Constant
    return (
        (-x // 2) % 3,
        (x << 2 | 1) ^ (~x & 6),
        2**x / constant(3, dali.types.UINT8),
        (x >= 2) * True + constant(2**40, dali.types.INT64),
        dali.math.max(1.5, x),
    )


def constants(dali):
    x, constant = dali.fn.external_source(name="x"), dali.types.Constant
    return (
        x + np.int16([[7]]),
        constant(np.uint8([[1, 2], [3, 250]]), layout="HW"),
        constant(np.array([True, False])),
        constant(np.full((3, 2), 0.25, np.float16)),
        constant(2.5, device="cpu"),
    )


def indexing(dali):
    x = dali.fn.external_source(name="x")
    return x[0, ::-1], x[:, 1 : x[0, 0] + 1], x[:, dali.newaxis], x[:]


def conditions(dali):
    x = dali.fn.external_source(name="x")
    y = x
    if not x[0, 0] > 5 and x[0, 1] == 2:
        y = x + 100
    return y


def regions(dali):
    x = dali.fn.reshape(dali.fn.external_source(name="x"), src_dims=[0, 1, -1], layout="HWC")
    places = {
        "shapes": np.int32([[1, 2], [1, 1]]),
        "out_anchors_rel": np.float32([[0, 0.5], [0.5, 0]]),
    }
    return dali.fn.multi_paste(x, in_ids=[1, 0], output_size=[2, 4], **places)


@pytest.mark.parametrize("graph", [model, arithmetic, constants, indexing, conditions, regions])
def test_each_library_loads_what_the_other_writes(nvidia, graph):
    ours, theirs = (define(dali, graph).serialize() for dali in (feedline, nvidia))
    wanted = load_and_run(nvidia, theirs)
    for dali, serialized in ((nvidia, ours), (feedline, theirs), (feedline, ours)):
        assert_outputs(load_and_run(dali, serialized), wanted)


def test_tfrecord_features_in_both_directions(nvidia, tmp_path):
    crc = pytest.importorskip("google_crc32c")

    def checked(data):
        value = crc.value(data)
        return data + (((value >> 15 | value << 17) + 0xA282EAD8) % 2**32).to_bytes(4, "little")

    lists = {"text": {1: encode({1: "hi"})}, "numbers": {3: encode({1: bytes([1, 2, 3, 4])})}}
    entries = [encode({1: key, 2: encode(value)}) for key, value in lists.items()]
    example = encode({1: encode({1: entries})})
    record = checked(len(example).to_bytes(8, "little")) + checked(example)
    (tmp_path / "data").write_bytes(record)
    (tmp_path / "index").write_text(f"0 {len(record)}\n")

    def graph(dali, numbers):
        features = {"text": dali.tfrecord.FixedLenFeature((), dali.tfrecord.string, "none")}
        features["numbers"] = numbers(dali.tfrecord)
        files = {"path": str(tmp_path / "data"), "index_path": str(tmp_path / "index")}
        return tuple(dali.fn.readers.tfrecord(**files, features=features).values())

    def check(writer, reader, numbers, shape):
        serialized = define(writer, lambda dali: graph(dali, numbers), batch_size=1).serialize()
        wanted = [[np.frombuffer(b"hi", np.uint8)], [np.arange(1, 5).reshape(shape)]]
        assert_outputs(load_and_run(reader, serialized, None), wanted)

    for pair in ((feedline, nvidia), (nvidia, feedline)):
        check(*pair, lambda t: t.FixedLenFeature([2, 2], t.int64, -1), (2, 2))
        check(*pair, lambda t: t.VarLenFeature(t.int64, 0), 4)
    check(feedline, feedline, lambda t: t.VarLenFeature([2], t.int64, 0), (2, 2))


def test_the_stored_file_still_loads():
    assert_outputs(load_and_run(feedline, STORED.read_bytes()), MODEL_OUTPUTS)


def test_dali_loads_the_stored_file(nvidia):
    assert_outputs(load_and_run(nvidia, STORED.read_bytes()), MODEL_OUTPUTS)


def test_every_argument_is_written_with_the_type_that_dali_reads():
    """An argument's declared type decides how it is stored, and DALI converts none."""

    def stored_as(kind):
        kind = int if kind == Label else kind  # other labels are refused
        if typing.get_origin(kind) is tuple:
            return f"list[{stored_as(typing.get_args(kind)[0])}]"
        if typing.get_origin(kind) is typing.Literal:
            return type(typing.get_args(kind)[0]).__name__
        return "int" if isinstance(kind, enum.EnumType) else kind.__name__

    same = {"layout": "str", "uint32": "int", "int64": "int"}
    same |= dict.fromkeys(("DALIDataType", "DALIImageType", "DALIInterpType"), "int")
    wrong = []
    for entry in json.loads((TESTS / "conformance" / "surface.json").read_text())["operators"]:
        if entry["fn"] not in SCHEMAS.keys() - WRITING.keys() or "function" in entry["args"]:
            continue
        declared = SCHEMAS[entry["fn"]].arguments
        for name in declared.keys() & entry["args"].keys():
            wanted = entry["args"][name]["type"]
            for theirs, ours in same.items():
                wanted = wanted.replace(theirs, ours)
            if stored_as(declared[name].kind) != wanted:
                wrong.append((entry["fn"], name, wanted))
    assert not wrong


def test_settings_travel_and_can_be_replaced():
    declared = {"output_dtype": types.FLOAT, "output_ndim": 0, "enable_checkpointing": True}
    original = pipeline(fn.random.uniform, 3, device_id=1, prefetch_queue_depth=4, **declared)
    copy = Pipeline.deserialize(original.serialize())
    assert (copy.max_batch_size, copy.num_threads, copy.device_id, copy.seed) == (3, 2, 1, 1)
    assert (copy.output_dtype(), copy.output_ndim()) == ([types.FLOAT], [0])
    assert (copy.prefetch_queue_depth, copy.serialize()) == (4, original.serialize())
    assert_same(samples(copy.run()[0]), samples(original.run()[0]))
    assert copy.checkpoint() == original.checkpoint()
    assert Pipeline.deserialize(original.serialize(), batch_size=5).max_batch_size == 5

    for seed in (None, 8):
        other = Pipeline(seed=seed)
        other.deserialize_and_build(original.serialize())
        assert (other.max_batch_size, other.seed) == (3, seed or 1)


def test_an_open_seed_stays_open():
    serialized = pipeline(fn.random.uniform, seed=None).serialize()
    assert Pipeline.deserialize(serialized).seed != Pipeline.deserialize(serialized).seed


def test_placements_are_written_as_dali_writes_them(nvidia):
    """DALI cannot run these without a GPU, but it can serialize them."""

    def graph(dali):
        x, size = dali.fn.external_source(name="x"), dali.fn.external_source(name="size")
        images = dali.fn.decoders.image(x, device="mixed")
        images = dali.fn.slice(images, size, size) + x.gpu()
        return dali.fn.reshape(images, size), images.shape(), images.cpu(), size.gpu()

    def placements(dali):
        stored = messages.decode_pipeline(define(dali, graph).serialize())
        operators = [
            (
                each.operator,
                each.arguments["device"],
                [e.device for e in each.inputs + each.outputs],
            )
            for each in stored.operators
        ]
        return sorted(operators), [edge.device for edge in stored.outputs]

    assert placements(feedline) == placements(nvidia)


def test_preserved_operators_are_kept():
    def graph():
        fn.external_source(name="unused", preserve=True)
        return types.Constant(1, device="cpu")

    assert Pipeline.deserialize(pipeline(graph).serialize()).input_feed_count("unused") == 2


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda: fn.external_source(name="x")[..., 0], r"no `\.\.\.`"),
        (lambda: types.Constant(np.uint64([2**63]), types.UINT64), "64 signed bits"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(graph, message):
    with pytest.raises(PipelineError, match=f"test_serialize.py.* cannot be serialized.*{message}"):
        pipeline(graph).serialize()


@pytest.mark.parametrize("name", ["PythonFunction", "DLTensorPythonFunction", "_array", "eval"])
def test_a_file_cannot_name_python_code(name):
    output = messages.Edge("x", "cpu")
    stored = messages.StoredOperator(name, "x", outputs=[output], arguments={"function": "print"})
    settings = messages.StoredSettings(1, 1, None, None, False, 2, [None], [None])
    serialized = messages.encode_pipeline([messages.encode_operator(stored, 0)], [output], settings)
    with pytest.raises(PipelineError, match="cannot load such an operator"):
        Pipeline.deserialize(serialized)


def test_damage_is_a_pipeline_error():
    intact, random = STORED.read_bytes(), np.random.default_rng(0)
    for size in (0, 1, 40, len(intact) // 2):
        with pytest.raises(PipelineError, match="damaged"):
            Pipeline.deserialize(intact[:size])
    for _ in range(300):
        damaged = bytearray(intact)
        damaged[random.integers(len(intact))] = random.integers(256)
        # The format has no checksum, so some changes give another valid pipeline.
        with contextlib.suppress(PipelineError):
            Pipeline.deserialize(damaged)


def test_a_refused_request_leaves_nothing_queued():
    pipe = pipeline(lambda: fn.external_source(name="a") + fn.external_source(name="b", ndim=0))
    server = Pipeline.deserialize(pipe.serialize())
    with pytest.raises(PipelineError, match="ndim"):
        server.run(a=np.int32([1, 2]), b=np.int32([[1], [2]]))
    assert server.run(a=np.int32([10, 20]), b=np.int32([1, 2]))[0].as_array().tolist() == [11, 22]


def test_autoserialize(tmp_path):
    module, imported = python_types.ModuleType("model"), python_types.ModuleType("parts")
    module.parts, imported.model = imported, module
    with pytest.raises(PipelineError, match="exactly one"):
        invoke_autoserialize(module, tmp_path / "model.dali")
    with pytest.raises(TypeError, match="pipeline_def"):
        autoserialize(model)
    imported.pipe = autoserialize(feedline.pipeline_def(lambda: model(feedline), batch_size=2))
    invoke_autoserialize(module, tmp_path / "model.dali")
    assert_outputs(load_and_run(feedline, (tmp_path / "model.dali").read_bytes()), MODEL_OUTPUTS)


@pytest.mark.parametrize("show_tensors", [False, True])
def test_dot_file(tmp_path, show_tensors):
    def graph():
        images = fn.decoders.image(fn.external_source(name='a "b"'), device="mixed")
        return fn.flip(images, horizontal=fn.random.coin_flip())

    file = tmp_path / "graph.dot"
    pipeline(graph).save_graph_to_dot_file(file, show_tensors=show_tensors, use_colors=True)
    text, tensor = file.read_text(), "_0" if show_tensors else ""
    assert r'operator_0 [label="a \"b\"\nfn.external_source", color=blue]' in text
    assert f'operator_1{tensor} -> operator_3 [style=dashed, label=""]' in text
    assert f'operator_2{tensor} -> operator_3 [style=solid, label="horizontal"]' in text
    assert text.count("shape=box") == 4 * show_tensors

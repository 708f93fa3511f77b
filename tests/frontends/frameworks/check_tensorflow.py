import gc
import subprocess
import sys
import threading

import numpy as np
import pytest
import tensorflow as tf
from numbered import flat, numbers
from support import pipeline

from feedline import fn
from feedline.plugin.tf import DALIDataset, DALIIterator, DALIRawIterator, dataset_options
from feedline.plugin.tf.experimental import DALIDatasetWithInputs, Input

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)


def first_outputs(dataset, count=10):
    return [step[0].numpy().tolist() for step in dataset.take(count)]


def test_each_replica_of_a_strategy_reads_its_shard():
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])

    def shard(context):
        sharding = {"shard_id": context.input_pipeline_id, "num_shards": 2}
        pipe = pipeline(lambda: numbers(8, **sharding))
        return DALIDataset(pipe, (tf.int32,), ((2,),), batch_size=2)

    options = tf.distribute.InputOptions(
        experimental_place_dataset_on_device=True,
        experimental_fetch_to_device=False,
        experimental_replication_mode=tf.distribute.InputReplicationMode.PER_REPLICA,
    )
    steps = iter(strategy.distribute_datasets_from_function(shard, options))
    for expected in ([[0, 1], [4, 5]], [[2, 3], [6, 7]]):
        assert [flat(part.numpy()) for part in next(steps)[0].values] == expected


def test_a_strategy_splits_one_dataset():
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    dataset = DALIDataset(pipeline(lambda: numbers(8)), tf.int32, 4, batch_size=4)
    steps = iter(strategy.experimental_distribute_dataset(dataset.with_options(dataset_options())))
    assert [flat(part.numpy()) for part in next(steps)[0].values] == [[0, 1], [2, 3]]


def test_only_a_seeded_pipeline_repeats_its_order():
    def orders(seed):
        pipe = pipeline(lambda: numbers(30, random_shuffle=True), seed=seed)
        dataset = DALIDataset(pipe, tf.int32, 30, batch_size=30)
        return first_outputs(dataset, 1), first_outputs(dataset, 1)

    first, second = orders(5)
    assert first == second
    first, second = orders(None)
    assert first != second
    assert sorted(first[0]) == sorted(second[0]) == list(range(30))


def test_an_iterator_takes_its_threads_with_it():
    dataset = DALIDataset(pipeline(lambda: numbers(8)), tf.int32, batch_size=2)
    before = set(threading.enumerate())
    iterator = iter(dataset)
    next(iterator)
    started = [t for t in set(threading.enumerate()) - before if t.name.startswith("feedline")]
    assert started
    del iterator
    gc.collect()
    for thread in started:
        thread.join(20)
        assert not thread.is_alive()


@pytest.mark.parametrize(
    ("declared", "found"),
    [
        ((2, 1, 1), (2, 1, 1)),
        ((None,), (2,)),
        ((-1, None), (2, 1)),
        ((1, 2, None), (1, 2, 1)),
        ((2, 2), None),
        ((3, 1), None),
        ((), None),
    ],
)
def test_declared_shapes(declared, found):
    dataset = DALIDataset(pipeline(lambda: numbers(8)), (tf.int32,), (declared,), batch_size=2)
    if found:
        assert next(iter(dataset))[0].shape == found
    else:
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"has the shape \(2, 1\), but"):
            next(iter(dataset))


def test_a_wrong_type_is_named():
    pipe = pipeline(lambda: numbers(8))
    message = "Output 0 is int32, but was declared as float32"
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        next(iter(DALIDataset(pipe, tf.float32)))
    with pytest.raises((tf.errors.InvalidArgumentError, ValueError), match=message):
        DALIIterator()(pipe, dtypes=[tf.float32])


def test_the_operator_inside_a_function():
    serialized = pipeline(lambda: numbers(8)).serialize()
    step = tf.function(lambda: DALIRawIterator()(serialized, shapes=[3], dtypes=[tf.int32])[0] * 2)
    assert [flat(step().numpy()) for _ in range(2)] == [[0, 2, 4], [6, 8, 10]]


def test_sparse_output(tmp_path):
    for name, content in {"a": b"\1\2\3", "b": b"\4"}.items():
        (tmp_path / name).write_bytes(content)
    pipe = pipeline(lambda: fn.readers.file(file_root=tmp_path, files=["a", "b"]))
    data, labels = DALIIterator()(pipe, sparse=[True], dtypes=[tf.uint8, tf.int32])
    assert tf.sparse.to_dense(data).numpy().tolist() == [[1, 2, 3], [4, 0, 0]]
    assert flat(labels.numpy()) == [0, 1]


def test_a_short_last_batch_is_kept_unless_the_shape_forbids_it():
    pipe = pipeline(lambda: fn.external_source(name="x") * 2)
    options = {"input_datasets": {"x": tf.data.Dataset.range(5)}, "batch_size": 2}
    assert first_outputs(DALIDatasetWithInputs(pipe, tf.int64, **options)) == [[0, 2], [4, 6], [8]]
    assert first_outputs(DALIDatasetWithInputs(pipe, tf.int64, 2, **options)) == [[0, 2], [4, 6]]


def test_two_inputs_keep_their_last_samples_in_the_pipelines_own_batch_size():
    pipe = pipeline(lambda: fn.external_source(name="x") + fn.external_source(name="y"), 3)
    inputs = {"x": tf.data.Dataset.range(5), "y": tf.data.Dataset.range(9)}
    dataset = DALIDatasetWithInputs(pipe, tf.int64, input_datasets=inputs)
    assert first_outputs(dataset) == [[0, 2, 4], [6, 8]]


def test_ragged_inputs_in_a_session():
    pipe = pipeline(lambda: fn.external_source(name="x", layout="HW").shape())
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        samples = tf.data.Dataset.range(4).map(lambda i: tf.zeros([i, 3 - i]))
        inputs = {"x": Input(samples, layout="HW")}
        dataset = DALIDatasetWithInputs(pipe, tf.int64, input_datasets=inputs, batch_size=4)
        iterator = tf.compat.v1.data.make_initializable_iterator(dataset)
        session.run(iterator.initializer)
        assert session.run(iterator.get_next())[0].tolist() == [[0, 3], [1, 2], [2, 1], [3, 0]]


def test_a_source_ends_the_dataset():
    pipe = pipeline(lambda: fn.external_source(np.arange(4).reshape(2, 2)))
    dataset = DALIDatasetWithInputs(pipe, tf.int64, 2, batch_size=2)
    assert first_outputs(dataset.repeat(2)) == [[0, 1], [2, 3]] * 2


ENDS_IN_MID_BATCH = """
import time, tensorflow as tf, feedline as dali
from feedline.plugin.tf import DALIDataset

@dali.pipeline_def
def slow():
    number = dali.fn.random.uniform()
    return dali.fn.python_function(number, function=lambda x: time.sleep(0.3) or x)

dataset = DALIDataset(slow(), tf.float32).map(lambda x: x + 1, num_parallel_calls=2).prefetch(50)
batches = iter(dataset)
print(len(next(batches)))
"""


def test_a_program_ends_while_tf_data_works_ahead():
    command = [sys.executable, "-c", ENDS_IN_MID_BATCH]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, "1\n"), done.stderr

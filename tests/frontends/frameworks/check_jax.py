import jax
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numbered import flat, numbers
from support import pipeline

from feedline import PipelineError, fn
from feedline.plugin.base_iterator import LastBatchPolicy
from feedline.plugin.jax import DALIGenericIterator, data_iterator

jax.config.update("jax_num_cpu_devices", 4)
READER = {"output_map": ["n"], "reader_name": "Reader"}


def by_batch(devices):
    return NamedSharding(Mesh(np.array(devices), ("batch",)), PartitionSpec("batch"))


def shard_of_16(shard_id, num_shards):
    return numbers(16, shard_id=shard_id, num_shards=num_shards).gpu()


def test_one_pipeline_gives_plain_arrays_that_stay_intact():
    iterator = data_iterator(lambda: numbers(6), **READER, auto_reset=True)(batch_size=2)
    steps = [*iterator, *iterator]
    assert len(iterator) == 3
    assert isinstance(steps[0]["n"], jax.Array)
    assert [step["n"].tolist() for step in steps] == [[[0], [1]], [[2], [3]], [[4], [5]]] * 2


def test_sharding_gives_each_device_a_shard():
    sharding = by_batch(jax.devices()[::-1])
    array = next(data_iterator(**READER, sharding=sharding)(shard_of_16)(batch_size=8))["n"]
    assert array.sharding == sharding
    assert flat(array) == [0, 1, 4, 5, 8, 9, 12, 13]


def test_one_pipeline_over_a_mesh_with_a_model_axis():
    mesh = Mesh(np.array(jax.devices()).reshape(2, 2), ("batch", "model"))
    sharding = NamedSharding(mesh, PartitionSpec("batch"))
    array = next(DALIGenericIterator(pipeline(lambda: numbers(8), 4), **READER, sharding=sharding))
    assert (array["n"].sharding, flat(array["n"])) == (sharding, [0, 1, 2, 3])


@pytest.mark.parametrize("count", [1, 2])
def test_devices_give_a_leading_axis_for_pmap(count):
    devices = jax.devices()[-count:]
    array = next(data_iterator(shard_of_16, **READER, devices=devices)(batch_size=2 * count))["n"]
    assert (array.shape, array.devices()) == ((count, 2, 1), set(devices))
    assert flat(jax.pmap(lambda x: x.sum(), devices=devices)(array)) == [1, 17][:count]


def test_checkpoints_resume_every_pipeline():
    make = data_iterator(shard_of_16, **READER, sharding=by_batch(jax.devices()[:2]))
    first = make(batch_size=4, enable_checkpointing=True)
    next(first)
    resumed = make(batch_size=4, enable_checkpointing=True, checkpoints=first.checkpoints())
    assert [flat(step["n"]) for step in resumed] == [[2, 3, 10, 11], [4, 5, 12, 13], [6, 7, 14, 15]]


def test_refusals():
    with pytest.raises(AssertionError, match="PARTIAL"):
        DALIGenericIterator(
            pipeline(lambda: numbers(4)), **READER, last_batch_policy=LastBatchPolicy.PARTIAL
        )
    large = pipeline(lambda: fn.external_source([np.int64([1, 2]), np.int64([1, 2**40])]))
    iterator = DALIGenericIterator(large, ["id"])
    assert next(iterator)["id"].dtype == np.int32
    with pytest.raises(PipelineError, match="'id' has values that do not fit int32"):
        next(iterator)


def test_peeking():
    clu = pytest.importorskip("feedline.plugin.jax.clu")
    make = clu.peekable_data_iterator(lambda: numbers(3, pad_last_batch=True), **READER)
    iterator = make(batch_size=2, enable_checkpointing=True)
    assert iterator.element_spec["n"] == clu.get_spec_for_array(np.zeros((2, 1), np.int32))
    assert flat(iterator.peek_async().result()["n"]) == flat(iterator.peek()["n"]) == [0, 1]
    with pytest.raises(RuntimeError, match="peeked"):
        iterator.checkpoints()
    steps = [(flat(step["n"]), flat(iterator.is_nonpadding)) for step in iterator]
    assert steps == [([0, 1], [True, True]), ([2, 2], [True, False])]

    growing = pipeline(lambda: fn.external_source(lambda i: np.zeros((2, i + 1), np.uint8)))
    iterator = clu.DALIGenericPeekableIterator(growing, ["x"])
    next(iterator)
    with pytest.raises(ValueError, match="changed"):
        next(iterator)


def test_sample_ids_have_the_leading_axes_of_the_arrays():
    for placement in ({"devices": jax.devices()}, {"sharding": by_batch(jax.devices())}):
        make = data_iterator(**READER, **placement, sample_ids="number")(shard_of_16)
        step = next(make(batch_size=8))
        assert step["sample_id"].tolist() == step["n"][..., 0].tolist()


def test_dalis_inner_modules():
    from feedline.plugin.jax import integration, iterator

    assert iterator.DALIGenericIterator is DALIGenericIterator
    tensor = pipeline(lambda: numbers(4)).run()[0].as_tensor()
    assert flat(integration._to_jax_array(tensor, copy=False)) == [0, 1]

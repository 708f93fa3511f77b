"""Programs that lean on DALI's underscore names and import paths. Each also runs on DALI."""

import importlib
import importlib.util
import itertools
import math
import pkgutil
import warnings
from pathlib import Path

import numpy as np
import pytest

import feedline

torch = pytest.importorskip("torch")
with warnings.catch_warnings(action="ignore"):
    nvidia_dali = pytest.importorskip("nvidia.dali")

pytestmark = pytest.mark.filterwarnings("ignore")
POLICIES = "FILL", "PARTIAL", "DROP"


def agreed(program):
    ours, theirs = (
        program(dali, importlib.import_module(f"{dali.__name__}.plugin.pytorch"))
        for dali in (feedline, nvidia_dali)
    )
    assert ours == theirs
    return ours


def numbers(dali, count=11, **reading):
    def graph():
        return dali.fn.readers.file(files=[__file__] * count, name="R", **reading)[1]

    return dali.pipeline_def(graph, batch_size=4, num_threads=1, device_id=None)()


def flat(step):
    return [part["n"].ravel().tolist() for part in step]


STATE = """_size _counter _num_gpus _reader_name _size_no_pad _shards_num _last_batch_padded
_is_stick_to_shard _shards_id _counter_per_gpu _shard_sizes_per_gpu _shard_sizes_per_gpu_initial
_auto_reset _ever_consumed _prepare_first_batch _first_batch _enable_checkpointing""".split()  # noqa: SIM905


@pytest.mark.parametrize(("policy", "pad"), list(itertools.product(POLICIES, [False, True])))
def test_the_state_after_each_step(policy, pad):
    def program(dali, plugin):
        pipes = [numbers(dali, 21, num_shards=2, shard_id=n, pad_last_batch=pad) for n in (0, 1)]
        chosen = plugin.LastBatchPolicy[policy]
        it = plugin.DALIGenericIterator(pipes, ["n"], reader_name="R", last_batch_policy=chosen)
        assert isinstance(it, plugin._DaliBaseIterator)
        assert (it._last_batch_policy, it._pipes, it._output_categories) == (chosen, pipes, {"n"})
        epochs = range(1 if (policy, pad) == ("FILL", False) else 3)  # DALI's next ones stray
        return [
            [np.array(getattr(it, name)).tolist() for name in STATE] for _ in epochs for _ in it
        ]

    agreed(program)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("options", [{"reader_name": "R"}, {"size": 11}])
@pytest.mark.parametrize("early", [False, True])
def test_an_iterator_written_on_the_base_class(policy, options, early):
    def program(dali, plugin):
        class Lists(plugin._DaliBaseIterator):
            def __init__(self, *args, **kwargs):
                super().__init__(*args, **kwargs)
                self._first_batch = None
                if self._prepare_first_batch:
                    self._first_batch, self._ever_consumed = next(self), False

            def __next__(self):
                self._ever_consumed = True
                if self._first_batch is not None:
                    step, self._first_batch = self._first_batch, None
                    return step
                step = self._get_outputs()[0][0].as_array().ravel().tolist()
                self._schedule_runs()
                self._advance_and_check_drop_last()
                if self._reader_name:
                    cuts, lengths = self._remove_padded()
                    return step[: lengths[0]] if np.any(cuts) else step
                is_partial = self._last_batch_policy == plugin.LastBatchPolicy.PARTIAL
                extra = max(self._counter - self._size, 0) * is_partial
                return step[: self.batch_size - extra]

        chosen = plugin.LastBatchPolicy[policy]
        pipe = numbers(dali, pad_last_batch="reader_name" in options)
        it = Lists(pipe, **options, last_batch_policy=chosen, prepare_first_batch=early)
        return [(list(it), len(it)) for _ in range(4)]

    agreed(program)


def test_a_wrapper_with_overrides_and_names_of_its_own():
    def program(dali, plugin):
        class Wrapper(plugin.DALIGenericIterator):
            def __init__(self, pipe):
                self._size, self.batch_size = 999, 999
                self._step = self._epochs = self._lock = self._schedule = self._convert = 0
                super().__init__(pipe, ["n"], reader_name="R", auto_reset=True)

            def __len__(self):
                return math.ceil(self._size_no_pad // self._shards_num / self.batch_size)

            def __next__(self):
                return flat(super().__next__())

            def reset(self):
                self._epochs += 1
                super().reset()

        it = Wrapper(numbers(dali, pad_last_batch=True))
        return [(list(it), len(it), it._epochs) for _ in range(2)]

    assert agreed(program)[1] == ([[[0, 1, 2, 3]], [[4, 5, 6, 7]], [[8, 9, 10, 10]]], 3, 2)


def test_assigning_to_the_state():
    def program(dali, plugin):
        it = plugin.DALIGenericIterator(numbers(dali, 40), ["n"], size=40)
        it._size = 8
        seen = [len(it), it.size, list(map(flat, it))]
        it._counter = 0
        seen += [flat(next(it))]
        it._counter = it._size  # how programs abandon an epoch
        it.reset()
        it._size, it._last_batch_policy = 6, plugin.LastBatchPolicy.PARTIAL
        return [*seen, list(map(flat, it))]

    assert agreed(program)[-1] == [[[12, 13, 14, 15]], [[16, 17]]]


def test_a_loop_by_hand_over_the_pipelines_underscore_methods():
    def program(dali, plugin):
        pipe = numbers(dali)
        pipe._max_batch_size = 2
        seen = [pipe._built]
        for _ in range(3):
            with pipe._check_api_type_scope(dali.types.PipelineAPIType.ITERATOR):
                pipe._prefetch()
                tensor = pipe.share_outputs()[0].as_tensor()
                seen += [np.array(tensor).tolist(), np.dtype(tensor.dtype())]
                pipe._release_outputs()
        names = "_built", "_last_iter", "_prefetch_queue_depth", "_num_threads", "exec_dynamic"
        return seen + [getattr(pipe, name) for name in names]

    agreed(program)


def test_a_pipeline_subclass_may_use_any_name():
    def program(dali, plugin):
        class Mine(dali.Pipeline):
            def __init__(self):
                self._device_id = self._seed = "set too early"
                super().__init__(2, 1, None)
                self._settings = self._runtime = self._plan = self.skipped = self.on_error = 5
                self._copy = dali.ops.Copy()

            def define_graph(self):
                return self._copy(np.int32([self._runtime + self.skipped]))

        return flat(next(plugin.DALIGenericIterator(Mine(), ["n"])))

    assert agreed(program) == [[10, 10]]


def test_outputs_of_one_source_are_fed_by_node_or_by_name():
    def program(dali, plugin):
        with dali.Pipeline(1, 1, None, prefetch_queue_depth=1) as pipe:
            nodes = dali.ops.ExternalSource(num_outputs=2, layout=["W", "C"])()
            pipe.set_outputs(*nodes)
        pipe.feed_input(nodes[0], [np.int32([1])])
        pipe.feed_input(nodes[1].name, [np.int32([2])])
        return [(batch.at(0).item(), batch.layout()) for batch in pipe.run()]

    assert agreed(program) == [(1, "W"), (2, "C")]


def test_tensor_constructors_and_conversions():
    def program(dali, plugin):
        array, Tensor = np.arange(6).reshape(2, 3), dali.tensors.TensorCPU
        Batch = dali.tensors.TensorListCPU
        ragged = Batch(
            list_of_tensors=[Tensor(array, "HW", False), Tensor(b=array.T.copy(), layout="HW")]
        )
        batches = [ragged, Batch(ragged), Batch(tl=ragged, layout="XY"), Batch(array, None, False)]
        batches += [Batch(object=array.__dlpack__()), Batch([Tensor(array)], contiguous=False)]
        converted = plugin.torch_utils.to_torch_tensor(Tensor(array, is_pinned=False), copy=True)
        with pytest.raises(TypeError):
            Tensor(array, pinned=True)
        return converted.tolist(), [
            (b.layout(), [np.array(t).tolist() for t in b]) for b in batches
        ]

    agreed(program)


def test_none_gives_an_augmentation_its_defaults_back():
    def program(dali, plugin):
        original = importlib.import_module(f"{dali.__name__}.auto_aug.augmentations").brightness
        base = importlib.import_module(f"{dali.__name__}.auto_aug.core")._Augmentation
        mine = type("Mine", (base,), {})
        changed = original.augmentation((1, 2), name="other", augmentation_cls=mine)
        plain = changed.augmentation(None, None, None, None, None)
        return [
            (
                type(a).__name__,
                a.name,
                a.mag_range,
                a.randomly_negate,
                a.param_device,
                float(a.mag_to_param(0.5)),
            )
            for a in (changed, plain, base(original.op, (0, 1), True))
        ]

    agreed(program)


def public_modules(folder, prefix=""):
    for module in pkgutil.iter_modules([str(folder)]):
        if not module.name.startswith("_"):
            yield prefix + module.name
            yield from public_modules(folder / module.name, f"{prefix}{module.name}.")


def test_every_public_module_has_a_file_here():
    """Importing them all would start the frameworks' threads in this process."""
    theirs, ours = (set(public_modules(Path(d.__path__[0]))) for d in (nvidia_dali, feedline))
    left_out = "experimental.", "lib", "backend_impl", "internal", "python_function_plugin"
    assert sorted(name for name in theirs - ours if not name.startswith(left_out)) == []


def test_what_needs_a_compiler_says_so():
    with pytest.raises(feedline.PipelineError, match=r"mine\.so.*python_function"):
        feedline.plugin_manager.load_library("mine.so")
    with pytest.raises(feedline.PipelineError, match="no C"):
        feedline.sysconfig.get_include_dir()

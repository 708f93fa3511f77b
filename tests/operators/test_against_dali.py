"""Random arguments, compared with an installed DALI."""

import contextlib
import importlib
import itertools
import random
import warnings

import differential
import numpy as np
import pytest
from draws import chains

import feedline

with warnings.catch_warnings(action="ignore"):
    nvidia_dali = pytest.importorskip("nvidia.dali")

pytestmark = pytest.mark.filterwarnings("ignore")


def on_both(function):
    return function(feedline), function(nvidia_dali)


def test_random_calls():
    """Each draw in the table has a turn. `python tests/tools/differential.py` makes more."""
    with contextlib.closing(differential.compare(seed=0)) as results:
        calls = list(itertools.islice(results, 400))
    assert [report for _, verdict, report in calls if verdict == differential.DIFFER] == []
    agreed = [name for name, verdict, _ in calls if verdict == differential.AGREE]
    assert len(agreed) > 0.9 * len(calls)
    assert {name for name, _, _ in calls} == {row.name for row in chains.chosen()}


def test_forms_in_the_schemas():
    """Lists of inputs, and some of the rest. `differential.py 3 --forms` tries them all."""
    chance = random.Random(0)

    def chooses(argument):
        if argument is None:
            return chance.random() < 0.1
        is_worded = argument.kind == "STRING" and len(argument.words) > 2
        return is_worded or (argument.per_sample and chance.random() < 0.1)

    forms = differential.compare_forms(0, r"^(?!.*(video|readers))", calls=1, chooses=chooses)
    with contextlib.closing(forms):
        results = list(forms)
    assert [report for _, verdict, report in results if verdict == differential.DIFFER] == []
    agreed = [name for name, verdict, _ in results if verdict == differential.AGREE]
    assert len(agreed) > 600 and len(set(agreed)) > 100


@pytest.mark.parametrize("policy", ["FILL", "PARTIAL", "DROP"])
@pytest.mark.parametrize(("pad", "stick"), list(itertools.product([False, True], repeat=2)))
def test_epochs(tmp_path, policy, pad, stick):
    (tmp_path / "file").write_bytes(b"x")
    dice, compared = np.random.default_rng(0), 0
    for _ in range(25):
        shards, batch_size = dice.integers(1, 5, 2).tolist()
        count = int(dice.integers(shards * batch_size, 40))
        smallest = count // shards
        if policy == "DROP" and pad and count % shards and smallest % batch_size == 0:
            continue  # DALI lets a batch of padding into the next epoch

        def epochs(dali, shards=shards, batch_size=batch_size, count=count):
            plugin = importlib.import_module(f"{dali.__name__}.plugin.pytorch")
            reader = {"files": [str(tmp_path / "file")] * count, "name": "R", "num_shards": shards}

            @dali.pipeline_def(batch_size=batch_size, num_threads=1)
            def graph(shard):
                options = {"shard_id": shard, "pad_last_batch": pad, "stick_to_shard": stick}
                return dali.fn.readers.file(**reader, **options)[1]

            loader = plugin.DALIGenericIterator(
                [graph(shard) for shard in range(shards)],
                ["id"],
                reader_name="R",
                last_batch_policy=getattr(plugin.LastBatchPolicy, policy),
                auto_reset=count % 2 == 0,
            )
            return [
                (len(loader), [[part["id"].tolist() for part in step] for step in loader])
                for _ in range(
                    6 if pad else 1
                )  # unpadded, DALI's later epochs stray from the shards
            ]

        ours, theirs = on_both(epochs)
        assert ours == theirs, (count, shards, batch_size)
        compared += 1
    assert compared > 10

"""A pipeline as the transform of a PyTorch dataset, and the timing wrapper for loaders."""

import collections
import json
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from support import pipeline

from feedline import PipelineError, fn, types

torch = pytest.importorskip("torch")
proxy = pytest.importorskip("feedline.plugin.pytorch.experimental.proxy")
evaluator = pytest.importorskip("feedline.plugin.pytorch.loader_evaluator")

pytestmark = pytest.mark.filterwarnings("ignore:.*fork", "ignore:This DataLoader will create")


def server(**settings):
    def graph():
        a, b = (fn.external_source(name=name, dtype=types.INT64) for name in "ab")
        return a + b, fn.random.uniform(a)

    return proxy.DALIServer(pipeline(graph, 3, **settings))


class Numbers:
    """Each sample goes through the proxy twice, as in contrastive training."""

    def __init__(self, transform, odd_one=None):
        self.transform, self.odd_one = transform, odd_one

    def __len__(self):
        return 11

    def __getitem__(self, index):
        other = 0.5 if index // 3 == self.odd_one else 100
        total, noise = self.transform(a=np.full(2, index), b=other)
        return {"first": total, "second": self.transform(index, 200)[0], "noise": noise}, index


def test_results_do_not_depend_on_the_workers():
    noise = []
    for options in {}, {"num_workers": 2, "persistent_workers": True}:
        with server() as running:
            dataset = Numbers(pickle.loads(pickle.dumps(running.proxy)))
            loader = proxy.DataLoader(running, dataset, 3, **options)
            batches = [*loader, *loader]
        assert torch.cat([index for _, index in batches]).tolist() == [*range(11)] * 2
        for data, index in batches:
            assert torch.equal(data["first"], index[:, None].expand(-1, 2) + 100)
            assert torch.equal(data["second"], index + 200)
        noise.append(torch.cat([data["noise"] for data, _ in batches]))
    assert torch.equal(*noise) and len(noise[0].unique()) == 44


def test_a_bad_batch_fails_in_its_turn_and_shifts_no_other():
    running = server(prefetch_queue_depth=3)
    batches = iter(proxy.DataLoader(running, Numbers(running.proxy, odd_one=1), 3))
    assert next(batches)[0]["second"].tolist() == [200, 201, 202]
    with pytest.raises(PipelineError, match="dtype"):
        next(batches)
    assert [data["first"][:, 0].tolist() for data, _ in batches] == [[106, 107, 108], [109, 110]]


def test_references_are_found_in_any_structure():
    one, other = server(), server()
    ours, theirs = torch.utils.data.default_collate(
        [(one.proxy(n, 1)[0], other.proxy(n, 2)[0]) for n in range(2)]
    )
    holder = SimpleNamespace(pair=collections.namedtuple("Pair", "x y")(ours, [theirs]))
    holder.itself = holder
    assert one.produce_data(holder).pair.x.tolist() == [1, 2]
    assert other.produce_data(holder).pair.y[0].tolist() == [2, 3]
    with pytest.raises(ValueError, match=r"each of \['a', 'b'\]"):
        one.proxy(a=1)


@pytest.mark.parametrize(
    ("mode", "wanted"), [("log", [0, 1, 2, 3, 4]), ("replay", [0, 1, 0, 1, 0])]
)
def test_loader_evaluator(mode, wanted, tmp_path, capsys):
    loader = torch.utils.data.DataLoader(range(5))
    timed = evaluator.LoaderEvaluator(loader, mode, 2, tmp_path / "times.json")
    assert (len(timed), timed.get_metrics()) == (5, {})
    assert [int(batch) for batch in timed] == wanted
    timed.save_metrics()
    metrics = json.loads((tmp_path / "times.json").read_text())
    assert metrics["total_time"] >= sum(metrics["batch_times"]) > 0
    timed.print_summary()
    assert "total_batches: 5" in capsys.readouterr().out

"""Makes the results of a batch's calls: those of one transform together, and each chain as one."""

import functools
import operator
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from feedline._core.backend import RunAgain
from feedline._core.data.batch import Batch, Origins
from feedline._core.errors import SampleError
from feedline._frontends.torch import pixels, transforms
from feedline._frontends.torch.deferring.calls import Call, Output, Usage
from feedline._frontends.torch.deferring.images import ImageFile, Raster
from feedline._frontends.torch.deferring.structures import flatten, form_of
from feedline._frontends.torch.workshop import Results, Workshop
from feedline._imaging.recipes.recipe import Recipe

_MOST_DECODED = 1 << 29  # bytes of whole images that a batch may keep for their several views

FileKey = tuple[int, str]


class _Failure(Exception):
    def __init__(self, samples: set[int]) -> None:
        self.samples = samples


class _Files(list[ImageFile]):
    def describe(self, number: int) -> str:
        return self[number].name

    __hash__ = object.__hash__  # type: ignore[assignment]


def _key_of(file: ImageFile) -> FileKey:
    return id(file.data), file.mode


class _Filling:
    """One attempt."""

    def __init__(self, calls: Sequence[Call], keys: dict[Call, int], workshop: Workshop) -> None:
        self._calls, self._keys, self._workshop = calls, keys, workshop
        self._context = workshop.context
        files = [each for call in calls for each in call.inputs if type(each) is ImageFile]
        self._uses = Counter(map(_key_of, files))
        self._files = {_key_of(file): file for file in files}
        self._whole: dict[str, tuple[Batch, dict[FileKey, int]] | None] = {}
        self._rows: dict[Results, list[Call]] = {}

    def run(self) -> None:
        self._workshop.begin()
        groups: dict[Hashable, list[Call]] = {}  # each comes after the groups that it reads
        for call in self._calls:
            groups.setdefault(call.group, []).append(call)
        for calls in groups.values():
            # The samples' first views then lie together, as do their second views.
            calls.sort(key=operator.attrgetter("turn"))
            self._plan(calls)
        self._workshop.finish()

    def _plan(self, calls: list[Call]) -> None:
        usage = calls[0].usage
        results = Results(self._transformed(usage, calls), self._workshop)
        self._rows[results], wanted = calls, set()
        for row, call in enumerate(calls):
            call.results, call.row = results, row
            for place, pending in call.placeholders:
                if pending() is not None:
                    wanted.add(place)
        for place in wanted:
            results.start(place)

    def _transformed(self, usage: Usage, calls: list[Call]) -> transforms.Samples:
        """Fuse each run of steps that can be, and run the others for each sample."""
        site, keys = usage.site, np.array([self._keys[call] for call in calls], np.int64)
        inputs = list(zip(*[call.inputs for call in calls], strict=True))
        try:
            samples = transforms.Samples(list(map(self._column, inputs)), usage.spec)
        except transforms.Unfused as reason:
            usage.obstacle = f"it {reason}"
            raise _Failure({call.sample for call in calls}) from None
        steps = site.steps
        while True:
            samples, done, why = transforms.fused(steps, samples, keys, self._context)
            if not why:
                return samples
            if not done and steps is site.steps:
                usage.obstacle = "its first step is not fused"
            site.refused[id(steps[done])] = why
            end = done + 1
            while end < len(steps) and (why := transforms.refusal(steps[end])):
                site.refused[id(steps[end])], end = why, end + 1
            made = self._run_real(steps[done:end], samples, calls)
            steps, keys = steps[end:], keys // 2 + end
            if not steps:
                return _as_columns(made, calls)
            try:
                samples = transforms.gather([(value,) for value in made])
            except transforms.Unfused as reason:
                site.refused.update(dict.fromkeys(map(id, steps), str(reason)))
                return _as_columns(_each_through(steps, made, calls), calls)

    def _run_real(
        self, steps: list[Any], samples: transforms.Samples, calls: list[Call]
    ) -> list[Any]:
        return _each_through(steps, Results(samples, self._workshop).whole(), calls)

    def _column(self, inputs: Sequence[Any]) -> Any:
        first = inputs[0]
        if type(first) is ImageFile:
            return transforms.Images(self._pixels(inputs), transforms.Kind.PIL)
        if type(first) is Raster:
            return transforms.Images(self._rasters(inputs), transforms.Kind.PIL)
        if type(first) is Output:
            results = first.call.results
            assert results
            leaf = results.samples.leaves[first.place]
            if isinstance(leaf, transforms.Images) and self._rows[results] == [
                o.call for o in inputs
            ]:
                return leaf
            inputs = [output.real() for output in inputs]
        return transforms.column(inputs, self._context)

    def _rasters(self, rasters: Sequence[Raster]) -> Recipe:
        sizes = np.array([raster.size for raster in rasters], np.int64)
        shapes = np.column_stack([sizes[:, ::-1], np.full(len(sizes), len(rasters[0].mode))])
        if not shapes.all():
            raise transforms.Unfused("is given an empty image")
        batch = self._context.empty(shapes, np.dtype(np.uint8), "HWC")
        batch.buffer[:] = np.frombuffer(b"".join([raster.data for raster in rasters]), np.uint8)
        return Recipe.of(batch)

    def _decoded(self, files: Sequence[ImageFile]) -> Recipe:
        arrays = [np.frombuffer(file.data, np.uint8) for file in files]
        batch = Batch.from_samples(arrays, allocate=self._context.buffers.allocate)
        batch.origins = Origins(_Files(files), np.arange(len(files)))
        return pixels.decode(batch, self._context, "L" if files[0].mode == "L" else "RGB")

    def _pixels(self, files: Sequence[ImageFile]) -> Recipe:
        """Files that have several views are decoded once, whole."""
        mode, keys = files[0].mode, list(map(_key_of, files))
        if min(map(self._uses.__getitem__, keys)) > 1:
            if mode not in self._whole:
                shared = [key for key, uses in self._uses.items() if uses > 1 and key[1] == mode]
                recipe = self._decoded([self._files[key] for key in shared])
                fits = recipe.shapes.prod(axis=1).sum() <= _MOST_DECODED
                rows = {key: row for row, key in enumerate(shared)}
                self._whole[mode] = (self._context.stored(recipe), rows) if fits else None
            if whole := self._whole[mode]:
                return Recipe.of(whole[0].take(np.array([whole[1][key] for key in keys])))
        return self._decoded(files)


def _each_through(steps: list[Any], values: list[Any], calls: list[Call]) -> list[Any]:
    style, failed = calls[0].usage.style, set()
    for row, call in enumerate(calls):
        try:
            for step in steps:
                values[row] = style.call(step, values[row])
        except Exception:
            failed.add(call.sample)
    if failed:
        raise _Failure(failed)
    return values


def _as_columns(values: list[Any], calls: list[Call]) -> transforms.Samples:
    """Code that we do not know may return something that its placeholders cannot become."""
    usage, rows = calls[0].usage, []
    for value in values:
        leaves: list[Any] = []
        is_alike = flatten(value, leaves) == usage.results and all(
            isinstance(output, int) or ((form := form_of(leaf)) and form.kind is output.kind)
            for output, leaf in zip(usage.outputs, leaves, strict=True)
        )
        if not is_alike:
            usage.obstacle = "its results differ in type from sample to sample"
            raise _Failure({call.sample for call in calls})
        rows.append(leaves)
    return transforms.Samples([transforms.Others(each) for each in zip(*rows, strict=True)])


def _blamed(error: Exception, calls: Sequence[Call]) -> set[int]:
    """Return the samples that an error is due to, or else all."""
    if isinstance(error, _Failure):
        return error.samples
    if isinstance(error, SampleError) and error.samples:
        damaged = {id(files[number].data) for files, number, _ in error.samples}
        return {
            call.sample
            for call in calls
            if any(type(each) is ImageFile and id(each.data) in damaged for each in call.inputs)
        }
    for call in calls:
        call.usage.obstacle = f"fusing failed with {error!r}"
    return {call.sample for call in calls}


class Filler:
    def __init__(self, seed: Sequence[int], open_workshop: Callable[[], Workshop]) -> None:
        self._seed, self._open_workshop = seed, open_workshop

    @functools.cached_property
    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(self._seed)

    @functools.cached_property
    def workshop(self) -> Workshop:
        return self._open_workshop()

    @functools.cached_property
    def _own_workshop(self) -> Workshop:
        """What the dataset is given must not be on a GPU, or in memory that is shared."""
        return Workshop(1)

    def fill(self, calls: Sequence[Call], failed: set[int]) -> set[int]:
        """Give the calls their results, unless their sample fails. Return all that have failed."""
        for site in {call.usage.site for call in calls}:
            site.check()
        stale = {call.sample for call in calls if call.usage.site.is_stale}
        return self._attempts(calls, failed | stale, self.workshop)

    def fill_alone(self, call: Call) -> list[Any] | None:
        """Return a call's results, unless it fails."""
        self._attempts([call], set(), self._own_workshop)
        if not (results := call.results):
            return None
        call.results, call.was_fused_alone = None, True
        return [results.value(place, 0) for place in range(len(call.usage.outputs))]

    def _attempts(self, calls: Sequence[Call], failed: set[int], workshop: Workshop) -> set[int]:
        drawn = self._generator.integers(1 << 63, size=len(calls)).tolist()
        keys = dict(zip(calls, drawn, strict=True))
        while waiting := [c for c in calls if c.values is None and c.sample not in failed]:
            try:
                _Filling(waiting, keys, workshop).run()
                break
            except RunAgain:  # the GPU has noted a file that only the CPU can judge
                pass
            except Exception as error:
                failed |= _blamed(error, waiting)
            for call in waiting:
                call.results = None
        return failed

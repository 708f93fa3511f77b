"""A graph with conditions must give each sample what plain Python gives it."""

import collections
import functools
import types

import numpy as np
import pytest
from support import assert_same, encode, photo, pipeline, run

from feedline import PipelineError, fn
from feedline.pipeline import do_not_convert

NUMBERS = list(np.int32([3, -8, 0, 41, 6, 7, -1, 12]))
Pair = collections.namedtuple("Pair", "low high")


def elif_chain(x):
    if x < 0:
        y = -x
    elif x > 10:
        y = x * 100
    elif x == 6:
        y = 1
    else:
        y = x + 5
    return y


def guard_clauses(x):
    if x < 0:
        return x * 2
    if x > 10:
        if x > 20:
            return x + 1000
        return x + 100
    elif x == 0:
        return 77
    x = x + 1
    return x


def lazy_logic(x):
    if (x != 0 and 100 // x > 20) or not x:
        x = x + 1000
    return x


def loops_and_plain_conditions(x):
    for step in range(6):
        if step == 1:
            continue
        if step and step > 3:
            break
        if x > step:
            for extra in (10, 20):
                if extra > 10:
                    break
                x = x + extra
    return x


def places_and_nests(x):
    holder, table = types.SimpleNamespace(value=x), {"a": x}
    if x > 2:
        holder.value = x * 2
        pair, unused = Pair(x, [x + 1]), "never read"
    else:
        table["a"] = x - 50
        pair, unused = Pair(x - 1, [x]), None  # noqa: F841
    return holder.value + table["a"] + pair.low * pair.high[0]


def recursion(x, depth=3):
    if depth == 0:
        return x
    if x > depth:
        return recursion(x - 2, depth - 1) * 2
    return recursion(x + 1, depth - 1)


class Base:
    def __call__(self, x):
        if x > 5:
            x = x + 1
        return x


class Derived(Base):
    __offset = 9

    def __call__(self, x, *, factor=2):
        if x > 0:
            x = super().__call__(x) * factor + self.__offset
        return x


def through_other_callables(x):
    total = 0

    def add(value):
        nonlocal total
        if value > 3:
            total = total + value

    first, second = (lambda v: elif_chain(v)), (lambda v: guard_clauses(v))
    for value in map(first, [x, second(x)]):
        add(value)
    return total + functools.partial(Derived(), factor=3)(x)


PROGRAMS = [
    elif_chain,
    guard_clauses,
    lazy_logic,
    loops_and_plain_conditions,
    places_and_nests,
    recursion,
    through_other_callables,
]


def branching(graph, *inputs, **settings):
    return run(graph, *inputs, enable_conditionals=True, **settings)


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("program", PROGRAMS)
def test_each_sample_gets_what_python_computes(program, optimize):
    for numbers in (NUMBERS, NUMBERS[:1], NUMBERS[1:2]):
        got = branching(program, numbers, optimize=optimize)
        assert list(map(int, got)) == [program(int(number)) for number in numbers]


def test_images_keep_their_files_through_nested_branches(tmp_path):
    pictures = [photo(20 + n, 30, n) for n in range(6)]
    for number, picture in enumerate(pictures):
        (tmp_path / f"{number}.png").write_bytes(encode(picture, "PNG"))

    def graph():
        encoded, label = fn.readers.file(files=sorted(tmp_path.iterdir()))
        image, label = fn.decoders.image(encoded), fn.reshape(label, shape=[])
        if label % 2 == 0:
            if label > 2:
                image = fn.crop(image, crop=(20, 10), crop_pos_x=0, crop_pos_y=0)
        else:
            image = fn.flip(image)
        return fn.flip(image, horizontal=0, vertical=1)

    (batch,) = pipeline(graph, 6, enable_conditionals=True).run()
    wanted = [p[:, ::-1] if n % 2 else p[:20, :10] if n > 2 else p for n, p in enumerate(pictures)]
    assert_same([batch.at(n) for n in range(6)], [picture[::-1] for picture in wanted])
    assert [sample.source_info()[-5] for sample in batch] == list("012345")


def one_branch_only(x):
    if x > 0:
        y = x
    return y + 1


def leaks(x):
    kept = []
    if x > 0:
        kept.append(x + 1)
    return kept[0]


def breaks(x):
    for _ in range(2):
        if x > 0:
            break
    return x


def returns_from_a_loop(x):
    for _ in range(2):
        if x > 0:
            return x
    return -x


def other_types(x):
    if x > 0:
        x = x * 0.5
    return x


def vector_condition(x):
    if fn.reshape(x, shape=[1]):
        x = -x
    return x


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (one_branch_only, r"`y` gets a value in only one branch of the `if` at .*conditionals.py"),
        (leaks, "only the samples of one branch"),
        (breaks, "`break` and `continue` cannot depend on a node"),
        (returns_from_a_loop, "only some of the paths"),
        (other_types, "0-D float32 and 0-D int32"),
        (vector_condition, r"`if` at .*conditionals.py:\d+: a condition must be a scalar"),
        (lambda x: x and x > 0, "`and` at .* left side of `and` must be a bool"),
    ],
)
def test_misuse_is_named(program, message):
    with pytest.raises(PipelineError, match=message):
        branching(program, NUMBERS)


@do_not_convert
def left_alone(x):
    if x > 0:
        x = -x
    return x


def test_conditions_need_conversion():
    with pytest.raises(TypeError, match="enable_conditionals"):
        run(elif_chain, NUMBERS)
    with pytest.raises(TypeError, match="no truth value"):
        branching(left_alone, NUMBERS)


def test_batch_permutation_permutes_its_own_branch():
    def graph():
        index = fn.external_source(lambda info: np.int32(info.idx_in_batch), batch=False)
        if index >= 2:
            if index < 7:
                index = fn.permute_batch(index, indices=fn.batch_permutation(no_fixed_points=True))
        elif index > 99:
            index = fn.batch_permutation()
        return index

    order = pipeline(graph, 9, enable_conditionals=True).run()[0].as_array()
    assert sorted(order) == list(range(9))
    assert np.flatnonzero(order != np.arange(9)).tolist() == [2, 3, 4, 5, 6]


def test_a_function_with_no_inputs_is_called_only_for_its_branch():
    numbers = iter(range(1, 99))

    def graph():
        index = fn.external_source(lambda info: np.int32(info.idx_in_batch), batch=False)
        if index % 2 == 1:
            index = fn.python_function(function=lambda: np.int32(-next(numbers)))
        return index

    outputs = pipeline(graph, 5, enable_conditionals=True).run()
    assert outputs[0].as_array().tolist() == [0, -1, 2, -2, 4]

"""Each width is a kernel of its own, so the tests keep to a few and vary everything else."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from op_checks import assert_close, check_op, launches, softmax

import gpulab as gl
from gpulab.ops import attention_launch
from gpulab.runtime.kernel import builtin
from gpulab.wgsl.interface import reflect

WIDTH = 12


def reference(q, k, v, causal=False, scale=None):
    sharing = q.shape[-3] // k.shape[-3]
    scores = np.einsum("...qw,...kw->...qk", q, k.repeat(sharing, -3))
    scores *= 1 / np.sqrt(q.shape[-1]) if scale is None else scale
    queries, keys = scores.shape[-2:]
    if causal:
        scores[..., np.arange(keys) > np.arange(keys - queries, keys)[:, None]] = -np.inf
    return softmax(scores) @ v.repeat(sharing, -3)


def check(rng, q, k, v=None, place="gpu", **options):
    """Forward against float64, and backward against its finite differences."""
    ours, theirs = (lambda *qkv, way=way: way(*qkv, **options) for way in (gl.attention, reference))
    check_op(ours, theirs, [q, k, k if v is None else v], rng, place)


def with_gradients(arrays, upstream, place="gpu", dtype="float32", **options):
    inputs = [gl.tensor(x, dtype, device=place, requires_grad=True) for x in arrays]
    out = gl.attention(*inputs, **options)
    out.backward(gl.tensor(upstream, dtype, device=place))
    return [*gl.to_numpy(out, *(x.grad for x in inputs))]


@settings(max_examples=12)
@given(st.integers(1, 70), st.integers(1, 70), st.booleans(), st.sampled_from([1, 2, 4]))
def test_any_lengths_and_heads(queries, keys, causal, key_heads):
    queries, keys = sorted([queries, keys]) if causal else (queries, keys)
    rng = np.random.default_rng(queries)
    for place in ("gpu", "cpu"):
        check(rng, (4, queries, WIDTH), (key_heads, keys, WIDTH), place=place, causal=causal)


@pytest.mark.parametrize(
    ("q", "k", "options"),
    [
        ((2, 2, 64), (2, 2, 64), {"causal": True}),
        ((1, 131), (1, 140), {"causal": True}),
        ((3, 1, 2, 7), (2, 1, 9), {"scale": -0.7}),
        ((2, 5), (3, 2, 6), {"scale": 0}),
        ((2, 2, 1), (2, 1, 1500), {}),
        ((2, 3), (1, 1100), {"causal": True}),
    ],
    ids=["whole blocks", "many blocks", "broadcast", "no scale", "split keys", "split, causal"],
)
def test_forward_and_backward(rng, place, q, k, options):
    check(rng, (*q, WIDTH), (*k, WIDTH), place=place, **options)


@pytest.mark.parametrize("queries", [2, 37])
def test_odd_widths_that_differ(rng, place, queries):
    check(rng, (2, queries, 5), (1, 41, 5), (1, 41, 7), place, causal=True)


def test_the_widest_head_within_the_base_limits(rng, baseline):
    check(rng, (2, 35, 128), (1, 37, 128), causal=True)
    q, k, v = (rng.standard_normal((1, tokens, 128)) for tokens in (1, 1100, 1100))
    assert_close(gl.attention(*map(gl.tensor, (q, k, v))), reference(q, k, v))


def real_tiles(kib, width):
    limits = {"max-compute-workgroup-storage-size": kib << 10}
    device = SimpleNamespace(is_software=False, limits=limits)
    return attention_launch.tiles_for(device, width, tokens=4096, rows=1 << 16)


@pytest.mark.parametrize("kib", [16, 32, 48])
@pytest.mark.parametrize("width", [64, 96, 128])
def test_a_real_gpus_tiles_fit_it(kib, width):
    """Forward needs the most memory. This reads only its source, so any adapter will do."""
    tiles = real_tiles(kib, width)
    sizes = {"width": width, "value_width": width, "sum_quads": tiles.sum_quads(width)}
    kernel = builtin("attention/forward", **tiles._asdict(), **sizes, scalar="f32", stored_length=0)
    interface = reflect(kernel.source, None, {})
    assert interface.workgroup_bytes <= kib << 10 and np.prod(interface.workgroup_size) <= 256


def test_tiles_that_are_not_square(rng, monkeypatch):
    monkeypatch.setattr(
        attention_launch, "tiles_for", lambda *_: attention_launch.Tiles(16, 32, 4, 4, 8, 4)
    )
    check(rng, (2, 37, WIDTH), (1, 70, WIDTH), causal=True)


@pytest.mark.parametrize("queries", [1, 35])
def test_tokens_first_is_the_same_with_two_axes_swapped(rng, place, queries):
    arrays = [rng.standard_normal((2, *x, WIDTH)) for x in [(4, queries), (2, 40), (2, 40)]]
    upstream = rng.standard_normal(arrays[0].shape)
    *swapped, grad = (x.swapaxes(1, 2) for x in [*arrays, upstream])
    got = with_gradients(swapped, grad, place, causal=True, tokens_first=True)
    for ours, want in zip(got, with_gradients(arrays, upstream, "cpu", causal=True), strict=True):
        assert_close(ours.swapaxes(1, 2), want)


def test_matrices_are_one_head(rng, place):
    q, k, v = (rng.standard_normal((tokens, WIDTH)) for tokens in (6, 9, 9))
    for tokens_first in (False, True):
        out = gl.attention(
            *(gl.tensor(x, device=place) for x in (q, k, v)), tokens_first=tokens_first
        )
        assert_close(out, reference(q[None], k[None], v[None])[0])


@pytest.mark.parametrize(("queries", "room", "length"), [(1, 50, 1), (9, 90, 33), (2, 1100, 5)])
@pytest.mark.parametrize("in_a_tensor", [False, True])
def test_a_cache_is_not_read_past_its_length(rng, place, queries, room, length, in_a_tensor):
    q, upstream = rng.standard_normal((2, 2, queries, WIDTH))
    k, v = cache = rng.standard_normal((2, 1, room, WIDTH))
    cache[:, :, length:] = np.nan
    given = gl.tensor(length, device=place) if in_a_tensor else length
    got = with_gradients([q, k, v], upstream, place, causal=True, length=given)
    want = with_gradients([q, k[:, :length], v[:, :length]], upstream, "cpu", causal=True)
    assert_close(got[0], reference(q, k[:, :length], v[:, :length], causal=True))
    want[2:] = [np.pad(x, [(0, 0), (0, room - length), (0, 0)]) for x in want[2:]]
    assert_close(np.concatenate(got[1:], None), np.concatenate(want[1:], None), 1e-3)


def test_one_recording_serves_every_length(rng):
    q, k, v = (rng.standard_normal((2, tokens, WIDTH)) for tokens in (1, 20, 20))
    tensors, runs = [gl.tensor(x) for x in (q, k, v)], []

    @gl.capture
    def step(length):
        runs.append(1)
        return gl.attention(*tensors, causal=True, length=length)

    for length in range(1, 21):
        assert_close(step(gl.tensor(length)), reference(q, k[:, :length], v[:, :length]))
    assert len(runs) == 2
    with pytest.raises(IndexError, match="from 1 to 20, not 21"):
        step(gl.tensor(21))


@pytest.mark.parametrize("queries", [1, 40])
def test_huge_scores_do_not_overflow(rng, place, queries):
    """Whole numbers, so that the scores are exact. They reach a million, on either side."""
    q, k = rng.integers(1, 300, (1, queries, WIDTH)), rng.integers(1, 300, (1, 1100, WIDTH))
    v = rng.standard_normal(k.shape)
    for sign in (1.0, -1.0):
        out = gl.attention(*(gl.tensor(x, "float32", device=place) for x in (q * sign, k, v)))
        assert_close(out, reference(q * sign, k, v), 1e-3)


@pytest.mark.parametrize("queries", [2, 40])
def test_nan_reaches_the_queries_that_see_it(rng, place, queries):
    q, k, v = (rng.standard_normal((1, tokens, WIDTH)) for tokens in (queries, 40, 40))
    k[0, -1, 3] = np.nan
    out = gl.attention(*(gl.tensor(x, device=place) for x in (q, k, v)), causal=True).numpy()
    assert np.isnan(out[0, -1]).all() and np.isfinite(out[0, :-1]).all()


@pytest.mark.parametrize(("queries", "keys"), [(37, 45), (1, 1100)])
def test_float16_is_summed_in_float32(rng, halves, queries, keys):
    shapes = [(2, tokens, WIDTH) for tokens in (queries, keys, keys, queries)]
    *arrays, upstream = (rng.standard_normal(shape).astype(np.float16) for shape in shapes)
    got = with_gradients(arrays, upstream, dtype="float16", causal=True)
    for ours, want in zip(got, with_gradients(arrays, upstream, "cpu", causal=True), strict=True):
        assert ours.dtype == np.float16
        assert_close(ours, want, 2e-3)


@pytest.mark.parametrize("tokens_first", [False, True])
@pytest.mark.parametrize(
    ("limit", "value"),
    [("max-storage-buffer-binding-size", 9000), ("max-compute-workgroups-per-dimension", 5)],
)
def test_past_a_limit_it_gives_the_same_bits(rng, lower_limit, limit, value, tokens_first):
    shapes = [
        (3, 35, heads, WIDTH) if tokens_first else (3, heads, 35, WIDTH) for heads in (4, 2, 2, 4)
    ]
    *arrays, upstream = map(rng.standard_normal, shapes)
    want = with_gradients(arrays, upstream, causal=True, tokens_first=tokens_first)
    lower_limit(limit, value)
    got = with_gradients(arrays, upstream, causal=True, tokens_first=tokens_first)
    assert all(map(np.array_equal, got, want))


def test_memory_grows_with_the_length_and_not_its_square():
    q, k, v = (gl.randn((1, 1024, WIDTH), seed=n, requires_grad=True) for n in range(3))
    before = gl.memory_info(reset_peak=True).allocated
    gl.attention(q, k, v, causal=True).backward(q.detach())
    assert gl.memory_info().peak - before < 6 * q.nbytes


def test_only_the_gradients_that_are_wanted_are_launched():
    q, k = gl.randn((1, 9, WIDTH), seed=0, requires_grad=True), gl.randn((1, 9, WIDTH), seed=1)
    names = launches(lambda: gl.attention(q, k, k).backward(k))
    assert names == [f"attention/{x}" for x in ("forward", "backward_rows", "backward_queries")]


@pytest.mark.parametrize(
    ("q", "k", "length"),
    [((2, 0), (2, 5), None), ((2, 6), (2, 0), None), ((0, 2, 6), (0, 2, 6), None)]
    + [((2, queries), (2, 6), 0) for queries in (1, 6)],
)
def test_with_nothing_to_attend_to_the_result_is_zero(place, q, k, length):
    arrays = [np.ones((*shape, WIDTH)) for shape in (q, k, k)]
    got = with_gradients(arrays, arrays[0], place, length=length)
    assert [x.shape for x in got] == [x.shape for x in arrays[:1] + arrays]
    assert not any(x.any() for x in got)


@pytest.mark.parametrize(
    ("shapes", "options", "words"),
    [
        ([(4,), (4,), (4,)], {}, "tokens and a width"),
        ([(2, 3, 4), (2, 3, 5), (2, 3, 5)], {}, "the same width"),
        ([(2, 3, 4), (2, 3, 4), (2, 5, 4)], {}, "same heads and tokens"),
        ([(3, 3, 4), (2, 3, 4), (2, 3, 4)], {}, "must divide"),
        ([(2, 1, 3, 4), (3, 1, 3, 4), (3, 1, 3, 4)], {}, "cannot be broadcast"),
        ([(3, 132)] * 3, {}, "at most 128 wide, not 132"),
        ([(5, 4), (3, 4), (3, 4)], {"causal": True}, "5 of them and only 3 keys"),
        ([(3, 4)] * 3, {"causal": np.ones((3, 3))}, "True or False"),
        ([(3, 4)] * 3, {"scale": np.nan}, "finite number"),
        ([(3, 4)] * 3, {"length": 4}, "from 0 to 3, not 4"),
        ([(3, 4)] * 3, {"length": 2, "causal": True}, "from 3 to 3, not 2"),
        ([(3, 4)] * 3, {"length": 1.5}, "whole number"),
        ([(3, 4)] * 3, {"is_causal": True}, "causal="),
    ],
)
def test_mistakes_are_named(shapes, options, words):
    with pytest.raises(gl.Error, match=words):
        gl.attention(*map(gl.zeros, shapes), **options)


def test_a_length_for_each_sequence_is_refused():
    x = gl.zeros((2, 1, 3, 4))
    with pytest.raises(TypeError, match="one whole number"):
        gl.attention(x, x, x, length=gl.tensor([1, 2]))

"""Layers of real networks, at the sizes that those use, for gpulab and for PyTorch."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from gpulab.core import functions as gl
from gpulab.core.attention import attention
from gpulab.core.norms import layer_norm, rms_norm
from gpulab.runtime.array import Shape


class Ids(NamedTuple):
    """An input of token ids, of which a few are very common."""

    tokens: int
    vocabulary: int


class Layer(NamedTuple):
    """`theirs` takes `torch.nn.functional` and then the inputs. Only training has a backward."""

    name: str
    inputs: list[Shape | Ids]
    ours: Callable[..., Any]
    theirs: Callable[..., Any]
    trains: bool = True


def _by(*sizes: int) -> str:
    return "×".join(map(str, sizes))


def _alike(name: str, fn: Callable[..., Any], *shapes: Shape, trains: bool = True) -> Layer:
    """A layer that both libraries spell in the same way."""
    return Layer(f"{name} {_by(*shapes[0])}", [*shapes], fn, lambda _, *xs: fn(*xs), trains)


def _named(name: str, op: str, shape: Shape, *arguments: Any) -> Layer:
    """A function that has the same name and arguments in both."""
    return Layer(
        f"{name} {_by(*shape)}",
        [shape],
        lambda x: getattr(gl, op)(x, *arguments),
        lambda functional, x: getattr(functional, op)(x, *arguments),
    )


def _linear(name: str, m: int, k: int, n: int, bias: bool = True, trains: bool = True) -> Layer:
    def ours(x: Any, weight: Any, offset: Any = None) -> Any:
        product = gl.matmul(x, weight, transpose_b=True)
        return product if offset is None else product + offset

    inputs: list[Shape | Ids] = [(m, k), (n, k), (n,)] if bias else [(m, k), (n, k)]
    return Layer(f"{name} {_by(m, k, n)}", inputs, ours, lambda f, *xs: f.linear(*xs), trains)


def _product(name: str, *sizes: int, trains: bool = True) -> Layer:
    *batch, m, k, n = sizes
    layer = _alike(name, lambda a, b: a @ b, (*batch, m, k), (*batch, k, n), trains=trains)
    return layer._replace(name=f"{name} {_by(*sizes)}")


def _conv(
    name: str,
    x: Shape,
    filters: int,
    side: int,
    stride: int = 1,
    groups: int = 1,
    bias: bool = False,
) -> Layer:
    padding = 0 if side == stride else side // 2
    options: dict[str, Any] = {"stride": stride, "padding": padding, "groups": groups}
    weight = (filters, x[1] // groups, side, side)
    return Layer(
        f"{name} {_by(*x)}, {filters} {side}×{side}" + (f" /{stride}" if stride > 1 else ""),
        [x, weight, (filters,)] if bias else [x, weight],
        lambda *xs: gl.conv2d(*xs, **options),
        lambda functional, *xs: functional.conv2d(*xs, **options),
    )


def _depthwise(name: str, x: Shape, side: int, stride: int = 1, bias: bool = False) -> Layer:
    return _conv(f"{name} depthwise", x, x[1], side, stride, x[1], bias)


def _embedding(name: str, tokens: int, vocabulary: int, width: int) -> Layer:
    return Layer(
        f"{name} embedding {_by(vocabulary, width)}, {tokens} tokens",
        [(vocabulary, width), Ids(tokens, vocabulary)],
        lambda table, ids: table[ids],
        lambda functional, table, ids: functional.embedding(ids, table),
    )


def _layer_norm(name: str, *shape: int) -> Layer:
    return Layer(
        f"{name} layer_norm {_by(*shape)}",
        [shape, shape[-1:], shape[-1:]],
        layer_norm,
        lambda functional, x, *weights: functional.layer_norm(x, shape[-1:], *weights),
    )


def _attention(name: str, shape: Shape, causal: bool) -> Layer:
    return Layer(
        f"{name} attention {_by(*shape)}",
        [shape] * 3,
        lambda q, k, v: attention(q, k, v, causal=causal),
        lambda functional, *xs: functional.scaled_dot_product_attention(*xs, is_causal=causal),
    )


def _permuted(name: str, shape: Shape, *axes: int) -> Layer:
    return Layer(
        f"{name} {_by(*shape)}",
        [shape],
        lambda x: x.transpose(*axes),
        lambda _, x: x.permute(*axes).contiguous(),
    )


def language(batch: int, thin: int) -> Iterator[Layer]:
    """GPT-2 and Llama 2 7B, on `batch` runs of 128 tokens, with widths divided by `thin`."""
    tokens, width, words = 128 * batch // thin, 768 // thin, 50257 // thin
    yield _embedding("GPT-2", tokens, words, width)
    yield _layer_norm("GPT-2", tokens, width)
    yield _linear("GPT-2 qkv", tokens, width, 3 * width)
    yield _permuted("GPT-2 split heads", (batch, 128, 12, 64 // thin), 0, 2, 1, 3)
    yield _attention("GPT-2", (4, max(12 // thin, 1), tokens // 4, 64), causal=True)
    yield _named("GPT-2 gelu", "gelu", (tokens, 4 * width))
    yield _linear("GPT-2 down", tokens, 4 * width, width)
    yield _linear("GPT-2 logits", tokens // 4, width, words, bias=False)
    yield _named("GPT-2 softmax", "softmax", (tokens, words), -1)
    yield Layer(
        f"GPT-2 cross_entropy {_by(tokens, words)}",
        [(tokens, words), Ids(tokens, words)],
        gl.cross_entropy,
        lambda functional, logits, targets: functional.cross_entropy(logits, targets),
    )
    yield _alike("GPT-2 argmax", lambda x: x.argmax(-1), (tokens, words), trains=False)
    yield _linear("GPT-2 logits", 1, width, words, bias=False, trains=False)

    width, hidden, words = 4096 // thin, 11008 // thin, 32000 // thin
    yield _embedding("Llama", tokens, words, width)
    yield Layer(
        f"Llama rms_norm {_by(tokens, width)}",
        [(tokens, width), (width,)],
        rms_norm,
        lambda functional, x, weight: functional.rms_norm(x, (width,), weight, 1e-6),
    )
    yield _attention("Llama", (1, 32 // thin, tokens // 4, 128), causal=True)
    yield _linear("Llama up", tokens // 8, width, hidden, bias=False)
    yield Layer(
        f"Llama SwiGLU {_by(tokens, hidden)}",
        [(tokens, hidden)] * 2,
        lambda gate, up: gl.silu(gate) * up,
        lambda functional, gate, up: functional.silu(gate) * up,
    )
    yield _product("Llama prompt", 128, width, width)
    yield _product("Llama decode", 8, width, width, trains=False)
    yield _linear("Llama decode down", 4, hidden, width, bias=False, trains=False)
    yield _linear("Llama decode up", 32, width, hidden, bias=False, trains=False)
    yield _linear("Llama low-rank adapter", tokens, width, 16, bias=False)


def vision(batch: int, thin: int) -> Iterator[Layer]:
    """ViT-B/16, ResNet-50 and 18, MobileNetV2 and ConvNeXt-T, with channels divided by `thin`."""

    def images(channels: int, side: int) -> Shape:
        return batch, max(channels // thin, 3), side, side

    photos, width, heads = images(3, 224 if thin == 1 else 32), 768 // thin, max(12 // thin, 1)
    yield _conv("ViT patches", photos, width, 16, 16, bias=True)
    yield _linear("ViT up", batch * 197, width, 4 * width)
    yield _attention("ViT", (batch, heads, 197, 64), causal=False)
    yield _product("ViT scores", batch * heads, 197, 64, 197)
    yield _named("ViT softmax", "softmax", (batch * heads, 197, 197), -1)
    yield _alike("ViT add positions", lambda x, y: x + y, (batch, 197, width), (197, width))
    yield _product("Small products", 128 * batch // thin, 32, 32, 32)
    yield _linear("ViT head", batch, width, 1000)

    yield _conv("ResNet stem", photos, 64 // thin, 7, 2)
    yield _named("ResNet max_pool2d", "max_pool2d", images(64, photos[-1] // 2), 3, 2, 1)
    yield _conv("ResNet", images(64, 56), 256 // thin, 1)
    yield _conv("ResNet", images(128, 56), 128 // thin, 3, 2)
    yield _conv("ResNet", images(128, 28), 128 // thin, 3)
    yield _conv("ResNet shortcut", images(512, 28), 1024 // thin, 1, 2)
    yield _conv("ResNet", images(256, 14), 256 // thin, 3)
    yield _conv("ResNet", images(512, 7), 512 // thin, 3)
    yield _conv("ResNet", images(2048, 7), 512 // thin, 1)
    x = images(256, 56)
    yield _alike("ResNet scale and shift", lambda x, a, b: x * a + b, x, *[(x[1], 1, 1)] * 2)
    yield _alike("ResNet global mean", lambda x: x.mean((2, 3)), images(2048, 7))

    yield _conv("MobileNet stem", photos, 32 // thin, 3, 2)
    yield _conv("MobileNet expand", images(24, 56), 144 // thin, 1)
    yield _depthwise("MobileNet", images(144, 56), 3)
    yield _depthwise("MobileNet", images(96, photos[-1] // 2), 3, 2)
    yield _depthwise("MobileNet", images(576, 14), 3)
    yield _conv("MobileNet project", images(576, 14), 96 // thin, 1)

    yield _conv("ConvNeXt stem", photos, 96 // thin, 4, 4, bias=True)
    yield _depthwise("ConvNeXt", images(96, 56), 7, bias=True)
    yield _permuted("ConvNeXt channels last", images(96, 56), 0, 2, 3, 1)
    yield _layer_norm("ConvNeXt", batch * 56 * 56, 96 // thin)
    yield _linear("ConvNeXt up", batch * 56 * 56, 96 // thin, 384 // thin)
    yield _product("Tall product", 3125 * batch, 64 // thin, 64 // thin)
    yield _conv("ConvNeXt downsample", images(192, 28), 384 // thin, 2, 2, bias=True)

"""`Function`: a differentiable op written in Python, on tensors and kernels."""

from collections.abc import Sequence
from typing import Any

from gpulab.core.autograd import no_grad
from gpulab.core.masks import is_mask
from gpulab.core.tensor import Tensor, apply
from gpulab.errors import ArgumentTypeError, AutogradError
from gpulab.ops.base import Op
from gpulab.ops.elementwise import clone, full
from gpulab.runtime.array import Array, common_device


class Context:
    """What `forward` leaves for `backward`. Anything that is not a tensor can be an attribute."""

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self.saved_tensors: tuple[Any, ...] = ()

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors as `saved_tensors`. Changing one before backward is then an error."""
        self.saved_tensors = tensors


class Function:
    """An op of several launches. As in PyTorch, subclass it with two static methods:

    class Square(gl.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(ctx, grad):
            (x,) = ctx.saved_tensors
            return 2 * x * grad

    y = Square.apply(x)
    """

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Any:
        """Return a tensor or a tuple of them."""
        raise ArgumentTypeError("A Function needs a forward(ctx, ...) method.")

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        """Given a gradient for each output, return one for each input, or None."""
        return NotImplemented

    @classmethod
    def apply(cls, *inputs: Any) -> Any:
        """Run `forward`, and record the call for autograd."""
        return UserOp(cls.__name__, cls.forward, cls.backward).run(*inputs)


class UserOp(Op):
    """A user's forward and backward, which work on tensors, as an op on arrays."""

    may_share_gradients = True

    def __init__(self, name: str, forward: Any, backward: Any) -> None:
        self.name, self._forward, self._backward = name, forward, backward

    def run(self, *inputs: Any) -> Any:
        """`apply`, but masks stay masks on the way in and out. An array alone does not say."""
        self._masks_in = list(map(is_mask, inputs))
        result = apply(self, *inputs)
        for output, was_mask in zip(_as_tuple(result), self._masks_out, strict=True):
            output._is_mask = was_mask
        return result

    def forward(self, *inputs: Any) -> Any:
        self._context = context = Context(self.needs_grad or (False,) * len(inputs))
        self._inputs = [(x.shape, x.device) if isinstance(x, Array) else None for x in inputs]
        tensors = [
            Tensor(x, is_mask=flag) if isinstance(x, Array) else x
            for x, flag in zip(inputs, self._masks_in, strict=True)
        ]
        with no_grad():
            result = self._forward(context, *tensors)
        outputs = self._arrays("forward returned", _as_tuple(result), allow_none=False)
        self._masks_out: list[bool] = list(map(is_mask, _as_tuple(result)))
        self._outputs = [(output.shape, output.dtype, output.device) for output in outputs]
        self.save(*self._arrays("forward saved", context.saved_tensors))
        return tuple(outputs) if isinstance(result, tuple | list) else outputs[0]

    def backward(self, *grads: Array | None) -> list[Array | None]:
        # Other ops may be waiting for the same gradients, so the user gets copies to change.
        upstream = [
            Tensor(full(shape, 0, dtype, device) if grad is None else clone(grad))
            for grad, (shape, dtype, device) in zip(grads, self._outputs, strict=True)
        ]
        with no_grad():
            result = self._backward(self._context, *upstream)
        if result is NotImplemented:
            raise AutogradError(
                f"{self.name} has no backward method, so no gradient can flow through it. "
                "Write one, or detach() its inputs."
            )
        results = self._arrays("backward returned", _as_tuple(result))
        if len(results) != len(self._inputs):
            raise AutogradError(
                f"{self.name} has {len(self._inputs)} inputs, but its backward returned "
                f"{len(results)} gradients. Return one for each input, or None in its place."
            )
        for position, (grad, expected) in enumerate(zip(results, self._inputs, strict=True)):
            if grad is not None and expected and (grad.shape, grad.device) != expected:
                common_device(f"{self.name}.backward", [grad, upstream[0]._array])
                raise AutogradError(
                    f"{self.name}: the gradient of input {position} has shape {grad.shape}, but "
                    f"that input has shape {expected[0]}."
                )
        return results

    def release(self) -> None:
        super().release()
        self._context = Context(self.needs_grad)

    def _arrays(self, action: str, values: Sequence[Any], allow_none: bool = True) -> list[Any]:
        for value in values:
            if not (isinstance(value, Tensor) or (value is None and allow_none)):
                raise ArgumentTypeError(
                    f"{self.name}: {action} {type(value).__name__}, not a tensor."
                )
        return [None if value is None else value._array for value in values]


def _as_tuple(result: Any) -> Sequence[Any]:
    return result if isinstance(result, tuple | list) else (result,)

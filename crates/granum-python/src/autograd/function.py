"""A body of `differentiable!`, as a function of PyTorch."""

import torch

NO_SECOND = "a function of Granum has no second derivative; detach the first, or write it as a function of its own"


def in_memory(tensors):
    """PyTorch may only note that a tensor is zero, conjugated or negated."""
    return [
        tensor.clone() if torch.is_tensor(tensor) and is_lazy(tensor) else tensor
        for tensor in tensors
    ]


def is_lazy(tensor):
    return tensor.is_conj() or tensor.is_neg() or tensor._is_zerotensor()


class GranumFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx, body, *inputs):
        results = tuple(body.run(in_memory(inputs)))
        ctx.body = body
        ctx.has_tangents = [result.is_floating_point() or result.is_complex() for result in results]
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*inputs)
        ctx.save_for_forward(*inputs)
        return results

    @staticmethod
    def backward(ctx, *gradients):
        inputs = ctx.saved_tensors
        wanted = ctx.needs_input_grad[1:]
        return None, *GranumDerivative.apply(ctx.body.backward, wanted, len(inputs), *inputs, *gradients)

    @staticmethod
    def jvp(ctx, _, *tangents):
        inputs = ctx.saved_tensors
        return GranumDerivative.apply(ctx.body.forward, ctx.has_tangents, len(inputs), *inputs, *tangents)


class GranumDerivative(torch.autograd.Function):
    """A sweep, whose results would otherwise pass for constants in a second derivative."""

    @staticmethod
    def forward(ctx, sweep, wanted, count, *tensors):
        tensors = in_memory(tensors)
        return tuple(sweep(tensors[:count], tensors[count:], wanted))

    @staticmethod
    def backward(ctx, *_):
        raise NotImplementedError(NO_SECOND)

    @staticmethod
    def jvp(ctx, *_):
        raise NotImplementedError(NO_SECOND)


def apply(body, inputs):
    for position, array in enumerate(inputs):
        if not torch.is_tensor(array):
            problem = f"array {position} of the call is of the type {type(array).__name__}, and another is a tensor"
            raise TypeError(f"{problem}; convert it with `torch.as_tensor`")
    return GranumFunction.apply(body, *inputs)

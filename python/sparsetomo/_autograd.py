"""The forward model as a PyTorch operation. Its backward pass is the Jacobian's adjoint."""

from typing import Any

import numpy as np

from sparsetomo._extras import import_extra
from sparsetomo.materials import loss_to_conductivity

torch: Any = import_extra("torch", "torch")


class _ScatteredField(torch.autograd.Function):
    """From stacks (object, *grid.shape) to fields (object, frequency, receiver, transmitter)."""

    @staticmethod
    def forward(context: Any, model: Any, permittivity: Any, conductivity: Any) -> Any:
        values = permittivity.numpy(force=True)
        losses = [None] * len(values) if conductivity is None else conductivity.numpy(force=True)
        context.models = model.linearize_each(list(zip(values, losses, strict=True)))
        context.is_complex, context.shape = permittivity.is_complex(), permittivity.shape
        # The change of complex permittivity per unit of conductivity, at each frequency.
        context.loss_unit = 1j / loss_to_conductivity(1.0, model.setup.frequencies[:, None, None])
        fields = np.array([one.predicted for one in context.models], complex)
        dtype = torch.promote_types(permittivity.dtype, torch.complex64)
        return torch.from_numpy(fields.reshape(-1, *model.setup.shape)).to(
            permittivity.device, dtype
        )

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, output_gradient: Any) -> tuple[Any, ...]:
        def apply_adjoint(factor: Any) -> Any:
            pairs = zip(context.models, output_gradient.numpy(force=True), strict=True)
            stack = np.array(
                [one._apply_adjoint(factor * fields) for one, fields in pairs], complex
            )
            return torch.from_numpy(stack.reshape(context.shape)).to(output_gradient)

        gradients = [None, None, None]
        if context.needs_input_grad[1]:
            gradient = apply_adjoint(1)
            gradients[1] = gradient if context.is_complex else gradient.real
        if context.needs_input_grad[2]:
            gradients[2] = apply_adjoint(context.loss_unit.conj()).real
        return tuple(gradients)


def compute_scattered_field(model: Any, permittivity: Any, conductivity: Any = None) -> Any:
    """See `make_torch_forward`. `model` is a `linearization.ForwardModel`."""
    tensors = [torch.as_tensor(x) for x in (permittivity, conductivity) if x is not None]
    shape, rank = np.broadcast_shapes(*(x.shape for x in tensors)), model.grid.rank
    if shape[-rank:] != model.grid.shape:
        raise ValueError(f"permittivity has shape {shape}, expected (..., *{model.grid.shape})")
    stacks = [x.expand(shape).reshape(-1, *model.grid.shape) for x in tensors]
    fields = _ScatteredField.apply(model, stacks[0], None if conductivity is None else stacks[1])
    return fields.reshape(*shape[:-rank], *model.setup.shape)

"""What the package needs of each kind of array. It imports no framework that the caller has not."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

PER_THREAD_STREAM = 2
HOST = -1  # in place of a GPU's number
TRACING_MODES = "ProxyTorchDispatchMode", "PreDispatchTorchFunctionMode", "FakeTensorMode"
DLPACK_HOST_DEVICES = 1, 3  # the CPU's memory, pinned or not


class NumPy:
    unsigned_sum = "uint64"

    def __init__(self, module: Any) -> None:
        self.module = module

    def adopt(self, value: Any, device: int) -> Any:
        """Without a copy, if it is on that device."""
        if isinstance(value, np.ma.MaskedArray):
            raise TypeError("a mask would be ignored; pass the array's filled()")
        if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
            return self.module.from_dlpack(value)
        return self.module.asarray(value)

    def owns(self, value: Any) -> bool:
        return isinstance(value, self.module.ndarray)

    def device_of(self, array: Any) -> int:
        return HOST

    def on(self, device: int) -> AbstractContextManager[object]:
        return contextlib.nullcontext()

    def stream(self, device: int) -> tuple[int, object]:
        """The current one's handle, and what keeps that valid; None if nothing can."""
        return 0, None

    def is_capturing(self, device: int) -> bool:
        """Whether work on the current stream goes into a CUDA graph."""
        return False

    def refuse_gradient(self, tensor: Any) -> None:
        pass

    def refuse_tracing(self) -> None:
        pass

    def dtype_name(self, dtype: Any) -> str:
        return numpy_name(dtype)

    def address(self, array: Any) -> int:
        return int(array.ctypes.data)

    def is_packed(self, array: Any) -> bool:
        return bool(array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative)

    def gpu_strides(self, array: Any) -> tuple[int, ...] | None:
        """In bytes, of an array on a GPU whose memory holds its values as they are."""
        return None

    def packed(self, array: Any, dtype: str) -> Any:
        if self.is_packed(array) and self.dtype_name(array.dtype) == dtype:
            return array
        return array.astype(dtype, order="C")

    def contiguous(self, array: Any) -> Any:
        """Of any type, as it is."""
        return self.module.ascontiguousarray(array)

    def item_size(self, array: Any) -> int:
        return int(array.itemsize)

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        with self.on(self.device_of(like)):
            return self.module.empty(shape, dtype)

    def will_write(self, array: Any) -> None:
        if not array.flags.writeable:
            raise ValueError("out is read-only")


class CuPy(NumPy):
    def adopt(self, value: Any, device: int) -> Any:
        if self.owns(value) and value.device.id == device:
            return value
        with self.on(device):
            foreign = (
                hasattr(value, "__dlpack__") and not is_on_host(value) and not self.owns(value)
            )
            return self.module.from_dlpack(value) if foreign else self.module.asarray(value)

    def device_of(self, array: Any) -> int:
        return int(array.device.id if self.owns(array) else array.__dlpack_device__()[1])

    def on(self, device: int) -> AbstractContextManager[object]:
        manager: AbstractContextManager[object] = self.module.cuda.Device(device)
        return manager

    def stream(self, device: int) -> tuple[int, object]:
        stream = self.module.cuda.get_current_stream(device)
        is_own = type(stream).__name__ != "ExternalStream" and stream.ptr != PER_THREAD_STREAM
        return stream.ptr, stream if is_own else None

    def is_capturing(self, device: int) -> bool:
        return bool(self.module.cuda.get_current_stream(device).is_capturing())

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def is_packed(self, array: Any) -> bool:
        return bool(array.flags.c_contiguous)

    def gpu_strides(self, array: Any) -> tuple[int, ...] | None:
        return tuple(array.strides)

    def packed(self, array: Any, dtype: str) -> Any:
        if self.is_packed(array) and self.dtype_name(array.dtype) == dtype:
            return array
        with self.on(array.device.id):
            return array.astype(dtype, order="C")

    def will_write(self, array: Any) -> None:
        pass


class Torch(NumPy):
    unsigned_sum = "int64"  # as torch.cumsum has it

    def adopt(self, value: Any, device: int) -> Any:
        if not self.owns(value) or self.device_of(value) != device:
            if not hasattr(value, "dtype"):
                value = np.asarray(value)  # PyTorch would read Python's floats as float32
            value = self.module.as_tensor(value, device="cpu" if device == HOST else device)
        self.refuse_gradient(value)
        return value

    def refuse_gradient(self, tensor: Any) -> None:
        if tensor.requires_grad and self.module.is_grad_enabled():
            raise ValueError("distscan has no gradient; detach the tensor")
        forward = self.module.autograd.forward_ad
        if forward._current_level >= 0 and forward.unpack_dual(tensor).tangent is not None:
            raise ValueError("distscan has no gradient, so the tensor's tangent would be lost")

    def refuse_tracing(self) -> None:
        """A tracer sees the output allocated, but not written."""
        c = self.module._C
        if c._get_tracing_state() or (has_modes(c) and is_in_tracing_mode(c)):
            raise RuntimeError(
                "distscan cannot be traced by make_fx, torch.export or torch.jit.trace: "
                "the graph would lack the scan"
            )

    def owns(self, value: Any) -> bool:
        return isinstance(value, self.module.Tensor)

    def device_of(self, array: Any) -> int:
        if not array.is_cuda and array.device.type != "cpu":
            raise TypeError(f"cannot scan a tensor on {array.device}")
        return int(array.get_device())

    def on(self, device: int) -> AbstractContextManager[object]:
        return contextlib.nullcontext() if device == HOST else self.module.cuda.device(device)

    def stream(self, device: int) -> tuple[int, object]:
        if device == HOST:
            return 0, None
        # The public way takes as long as all else in a call, so it is only for other streams.
        ask = getattr(self.module._C, "_cuda_getCurrentRawStream", None)
        if ask and ask(device) == 0:
            return 0, self
        stream = self.module.cuda.current_stream(device)
        is_external = stream.stream_id == stream.cuda_stream != 0  # PyTorch keeps its own for good
        return stream.cuda_stream, None if is_external else stream

    def is_capturing(self, device: int) -> bool:
        with self.on(device):
            return bool(self.module.cuda.is_current_stream_capturing())

    def dtype_name(self, dtype: Any) -> str:
        return torch_name(dtype) if isinstance(dtype, self.module.dtype) else numpy_name(dtype)

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def is_packed(self, array: Any) -> bool:
        return bool(array.is_contiguous() and not array.is_neg() and not array.is_conj())

    def gpu_strides(self, array: Any) -> tuple[int, ...] | None:
        if not array.is_cuda or array.is_neg() or array.is_conj():
            return None
        return tuple(stride * array.element_size() for stride in array.stride())

    def packed(self, array: Any, dtype: str) -> Any:
        wanted = getattr(self.module, dtype)
        if array.dtype == wanted and self.is_packed(array):
            return array
        return self.contiguous(array.to(wanted))

    def contiguous(self, array: Any) -> Any:
        return array.resolve_conj().resolve_neg().contiguous()

    def item_size(self, array: Any) -> int:
        return int(array.element_size())

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        return like.new_empty(shape, dtype=getattr(self.module, dtype))

    def will_write(self, array: Any) -> None:
        self.refuse_gradient(array)
        array[None][:0].zero_()  # writes nothing, but tells autograd that the tensor has changed


@functools.cache  # NumPy takes microseconds to spell a name
def numpy_name(dtype: Any) -> str:
    return "bfloat16" if dtype == "bfloat16" else str(np.dtype(dtype).name)


@functools.cache
def torch_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def has_modes(c: Any) -> bool:
    """Of torch._C, which has had them since 1.13."""
    return hasattr(c, "_get_function_stack_at") and bool(
        c._len_torch_dispatch_stack() or c._len_torch_function_stack()
    )


def is_in_tracing_mode(c: Any) -> bool:
    modes = (
        *map(c._get_dispatch_stack_at, range(c._len_torch_dispatch_stack())),
        *map(c._get_function_stack_at, range(c._len_torch_function_stack())),
    )
    return any(type(mode).__name__ in TRACING_MODES for mode in modes)


def is_on_host(value: Any) -> bool:
    ask = getattr(value, "__dlpack_device__", None)
    return not ask or ask()[0] in DLPACK_HOST_DEVICES


def kind_of(value: Any) -> NumPy:
    """Any other array is seen through NumPy, or on a GPU through CuPy."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return Torch(torch)
    if is_on_host(value):
        return NumPy(np)
    return CuPy(sys.modules.get("cupy") or importlib.import_module("cupy"))

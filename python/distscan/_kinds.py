"""What the package needs of each kind of array. It imports no framework that the caller has not."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

PER_THREAD_STREAM = 2
HOST = -1  # in place of a GPU's number
TRACING_MODES = "ProxyTorchDispatchMode", "PreDispatchTorchFunctionMode", "FakeTensorMode"
DLPACK_HOST_DEVICES = 1, 3  # the CPU's memory, pinned or not


# What native/replay.c asks of a packed array: its address, its shape, its stream, and a tag that
# tells its type and device. None if it must not be replayed.
Glance = tuple[int, tuple[int, ...], int, object] | None
Allocator = tuple[Callable[[tuple[int, ...]], Any], Callable[[Any], int] | None]
GLANCES: dict[type, Callable[[Any], Glance]] = {}  # it reads NumPy's arrays by itself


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

    def refuse_gradient(self, name: str, tensor: Any, why: str) -> None:
        pass

    def refuse_tracing(self) -> None:
        pass

    def dtype_name(self, dtype: Any) -> str:
        return numpy_name(dtype)

    def address(self, array: Any) -> int:
        return int(array.ctypes.data)

    def is_packed(self, array: Any) -> bool:
        return bool(array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative)

    def strides(self, array: Any) -> tuple[int, ...] | None:
        """In bytes, of an array whose memory holds its values as they are."""
        return tuple(array.strides)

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

    def allocator(self, dtype: str, device: int) -> Allocator:
        return functools.partial(np.empty, dtype=np.dtype(dtype)), None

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

    def packed(self, array: Any, dtype: str) -> Any:
        if self.is_packed(array) and self.dtype_name(array.dtype) == dtype:
            return array
        with self.on(array.device.id):
            return array.astype(dtype, order="C")

    def allocator(self, dtype: str, device: int) -> Allocator:
        return functools.partial(self.module.empty, dtype=dtype), self.address

    def glance(self, array: Any) -> Glance:
        """Only on the current GPU, where it allocates."""
        device = array.data.device_id
        handle, stream = self.stream(device)
        if (
            not self.is_packed(array)
            or stream is None
            or device != self.module.cuda.get_device_id()
        ):
            return None
        if handle and self.is_capturing(device):
            return None
        return array.data.ptr, array.shape, handle, (array.dtype, device)

    def will_write(self, array: Any) -> None:
        pass


class Torch(NumPy):
    unsigned_sum = "int64"  # as torch.cumsum has it

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self.has_jit = hasattr(module._C, "_get_tracing_state")
        self.knows_modes = hasattr(module._C, "_get_function_stack_at")  # since 1.13

    def adopt(self, value: Any, device: int) -> Any:
        if not self.owns(value) or self.device_of(value) != device:
            if not hasattr(value, "dtype"):
                value = np.asarray(value)  # PyTorch would read Python's floats as float32
            value = self.module.as_tensor(value, device="cpu" if device == HOST else device)
        if hasattr(value, "device_mesh"):
            raise TypeError("only the x of a scan, and its operands, can be a DTensor")
        return value

    def refuse_gradient(self, name: str, tensor: Any, why: str) -> None:
        if tensor.requires_grad and self.module.is_grad_enabled():
            raise ValueError(f"{name} requires a gradient, but {why}; detach it")
        self.refuse_tangent(name, tensor)

    def refuse_tangent(self, name: str, tensor: Any) -> None:
        forward = self.module.autograd.forward_ad
        if forward._current_level >= 0 and forward.unpack_dual(tensor).tangent is not None:
            raise ValueError(f"{name} has a tangent, but distscan has no forward-mode gradient")

    def is_transformed(self) -> bool:
        """By torch.func, unless the compiler is reading that."""
        torch = self.module
        is_read = torch.compiler.is_dynamo_compiling()
        return not is_read and bool(torch._C._are_functorch_transforms_active())

    def is_traced(self) -> bool:
        c = self.module._C
        if self.has_jit and c._get_tracing_state():
            return True
        has_modes = self.knows_modes and (
            c._len_torch_dispatch_stack() or c._len_torch_function_stack()
        )
        return bool(has_modes) and is_in_tracing_mode(c)

    def refuse_tracing(self) -> None:
        """A tracer sees the output allocated, but not written."""
        if self.is_traced():
            raise RuntimeError(
                "this call cannot be traced, and the graph would lack it. Only a scan without "
                "`out` can, from PyTorch 2.5 on"
            )

    def glance(self, array: Any) -> Glance:
        torch, c = self.module, self.module._C
        if array.requires_grad and torch.is_grad_enabled():
            return None
        if torch.autograd.forward_ad._current_level >= 0 or self.is_traced():
            return None
        if not array.is_contiguous() or array.is_neg() or array.is_conj():
            return None
        device, handle = array.get_device(), 0
        if not array.is_cuda and not array.is_cpu:
            return None
        if device != HOST and c._cuda_getCurrentRawStream(device):
            handle, stream = self.stream(device)
            if stream is None or self.is_capturing(device):
                return None
        return array.data_ptr(), array.shape, handle, (array.dtype, device)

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

    def strides(self, array: Any) -> tuple[int, ...] | None:
        if array.is_neg() or array.is_conj():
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

    def allocator(self, dtype: str, device: int) -> Allocator:
        torch = self.module
        place = torch.device("cpu") if device == HOST else torch.device("cuda", device)
        empty = functools.partial(torch.empty, dtype=getattr(torch, dtype), device=place)
        return empty, torch.Tensor.data_ptr

    def will_write(self, array: Any) -> None:
        array[None][:0].zero_()  # writes nothing, but tells autograd that the tensor has changed


@functools.cache  # NumPy takes microseconds to spell a name
def numpy_name(dtype: Any) -> str:
    return "bfloat16" if dtype == "bfloat16" else str(np.dtype(dtype).name)


@functools.cache
def torch_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def is_in_tracing_mode(c: Any) -> bool:
    modes = (
        *map(c._get_dispatch_stack_at, range(c._len_torch_dispatch_stack())),
        *map(c._get_function_stack_at, range(c._len_torch_function_stack())),
    )
    return any(type(mode).__name__ in TRACING_MODES for mode in modes)


def is_on_host(value: Any) -> bool:
    ask = getattr(value, "__dlpack_device__", None)
    return not ask or ask()[0] in DLPACK_HOST_DEVICES


@functools.cache
def kind_of_module(kind: type[CuPy | Torch], module: Any, array: str) -> NumPy:
    made = kind(module)
    GLANCES[getattr(module, array)] = made.glance
    return made


def kind_of(value: Any) -> NumPy:
    """Any other array is seen through NumPy, or on a GPU through CuPy."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return kind_of_module(Torch, torch, "Tensor")
    if is_on_host(value):
        return NumPy(np)
    cupy = sys.modules.get("cupy") or importlib.import_module("cupy")
    return kind_of_module(CuPy, cupy, "ndarray")

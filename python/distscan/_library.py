"""include/distscan_core.h, through ctypes, which releases the GIL for each call."""

import ctypes
import itertools
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, ClassVar

c = ctypes.CDLL(str(Path(__file__).with_name("libdistscan_core.so")))

BACKEND_CPU, BACKEND_CUDA, BIND_CURRENT, EXCHANGE_NCCL = 1, 2, 1, 2
INCLUSIVE, EXCLUSIVE, OFFSETS = range(3)
READ, WRITE = 1, 3
MAX_VALUE_SIZE, MAX_OPERANDS, MAX_THREADS = 128, 4, 1024
ERRORS = {1: ValueError, 2: ValueError, 3: OverflowError, 4: MemoryError}


def fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Sized(ctypes.Structure):
    _fields_: ClassVar[Any] = (("size", c_size_t),)

    def __init__(self, **values: object) -> None:
        super().__init__(size=ctypes.sizeof(self), **values)


class Config(Sized):
    _fields_ = tuple(fields(c_int, "backend exchange binding timeout_seconds"))


class Info(Sized):
    _fields_ = (
        *fields(c_int, "backend exchange gpu ranks_on_gpu"),
        *fields(c_char_p, "device why_cpu why_mpi tuning why_untuned"),
    )


Allgather = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p, c_size_t)
SendReceive = ctypes.CFUNCTYPE(c_int, c_void_p, c_int, c_void_p, c_int, c_void_p, c_size_t)


class Transport(Sized):
    _fields_ = (
        *fields(c_int, "rank ranks"),
        ("state", c_void_p),
        ("allgather", Allgather),
        ("send_receive", SendReceive),
    )


class Operand(ctypes.Structure):
    _fields_ = tuple(fields(c_int, "access offset element_size"))


class Description(Sized):
    _fields_ = (
        *fields(c_int, "dtype out_dtype op form"),
        ("init", c_char_p),
        *fields(c_int, "reverse skip_nan check_overflow exact key_dtype flag_dtype"),
        ("segment_length", c_uint64),
        ("constant_coeff", c_char_p),
        *fields(c_int, "coeff_dtype float32_carry enqueue_only strategy tile chain block_size"),
        ("affine_base", c_void_p),
        ("affine_stride", c_int64),
        ("source", c_char_p),
        *fields(c_void_p, "join load store check_associative operands"),
        ("operand_count", c_size_t),
    )


Shape = tuple[int, int, int]
Strides = tuple[int, int, int] | None  # in bytes; None for a C array


class Arguments(Sized):
    """Of arrays that are scanned along the middle of three axes. They go by Python's names."""

    _fields_ = (
        *fields(c_int, "dimensions axis"),
        ("shape", ctypes.POINTER(c_uint64)),
        *fields(c_void_p, "x out keys coeff"),
        *fields(ctypes.POINTER(c_int64), "x_strides out_strides keys_strides coeff_strides"),
        *fields(c_void_p, "stream offset_out"),
        ("starts", c_char_p),
        ("segments", c_uint64),
        *fields(c_void_p, "initials finals"),
        ("carries", c_uint64 * 5),  # not used here
        ("parameters", c_void_p),
    )

    def __init__(self, shape: Shape, starts: Any, strides: dict[str, Any], **values: int) -> None:
        super().__init__(dimensions=3, axis=1, shape=(c_uint64 * 3)(*shape), **values)
        for name, own in strides.items():
            setattr(self, f"{name}_strides", (c_int64 * 3)(*own))
        held = b"" if starts is None else starts.tobytes()
        if held:
            self.starts, self.segments = held, len(starts) - 1
        self.given: tuple[object, ...] = shape, held, strides, values

    def identity(self) -> str:
        return repr(self.given)


class Result(Sized):
    _fields_ = (
        *fields(c_uint64, "offset total first count overflow_index"),
        *fields(ctypes.c_ubyte * MAX_VALUE_SIZE, "offset_bytes total_bytes"),
    )


class Kept(Sized):
    _fields_ = tuple(fields(c_uint64, "own first count"))


def check(status: int, *_: object) -> int:
    if status:
        raise ERRORS.get(status, RuntimeError)(c.distscan_last_error().decode(errors="replace"))
    return status


def declare(name: str, returns: Any, *takes: Any) -> None:
    function = getattr(c, f"distscan_{name}")
    function.restype, function.argtypes = returns, takes
    if returns is c_int:
        function.errcheck = check


Handle = ctypes.POINTER(c_void_p)
DESCRIBED = c_void_p, ctypes.POINTER(Description)
ARGUED = *DESCRIBED, ctypes.POINTER(Arguments)
declare("last_error", c_char_p)
declare("version", c_char_p)
declare("dtype_name", c_char_p, c_int)
declare("dtype_size", c_size_t, c_int)
declare("op_name", c_char_p, c_int)
CONFIGURED = ctypes.POINTER(Config), Handle
declare("context_create_local", c_int, *CONFIGURED)
declare("context_create_with_transport", c_int, ctypes.POINTER(Transport), *CONFIGURED)
declare("context_info", c_int, c_void_p, ctypes.POINTER(Info))
declare("context_set_threads", c_int, c_void_p, c_int)
declare("context_destroy", None, c_void_p)
declare("run_once", c_int, *ARGUED, ctypes.POINTER(Result))
declare("scan_groups", c_int, *ARGUED, c_void_p, c_int, ctypes.POINTER(Result))
declare("compact", c_int, *[c_void_p] * 4, c_uint64, c_size_t, c_void_p, ctypes.POINTER(Kept))
declare("partition", c_int, c_void_p, c_void_p, c_int, c_uint64, c_uint64, c_void_p, c_void_p)
declare("prepare", c_int, *DESCRIBED, Handle)
declare("set_arguments", c_int, c_void_p, ctypes.POINTER(Arguments))
declare("start", c_int, c_void_p)
declare("plan_destroy", None, c_void_p)


def enumerators(name_of: Any, first: int) -> dict[str, int]:
    return {name_of(i).decode(): i for i in itertools.takewhile(name_of, itertools.count(first))}


DTYPES = enumerators(c.distscan_dtype_name, 1)
SIZES: dict[str, int] = {name: c.distscan_dtype_size(code) for name, code in DTYPES.items()}
OPERATORS = enumerators(c.distscan_op_name, 0)


def version() -> str:
    return str(c.distscan_version().decode())

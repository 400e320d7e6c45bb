from typing import Any

def signature(
    glances: Any, x: Any, op: Any, axis: Any, options: Any, is_default: bool, /
) -> object: ...
def replay(
    lock: Any,
    routes: Any,
    glances: Any,
    x: Any,
    op: Any,
    axis: Any,
    options: Any,
    is_default: bool,
    /,
) -> Any: ...
def adjoint(dtype: int, reads_next: bool, /) -> dict[str, Any]: ...
def number_strings(objects: Any, numbers: Any, /) -> list[Any]: ...

from typing import Any

ffi: Any
LIBRARY: str
PROGRAM: str

from typing import Protocol, TypeVar, final

__all__ = ["Plate", "diffuse", "evolve", "laplacian"]

class _Array(Protocol):
    """An array of NumPy, PyTorch, CuPy or JAX."""

    def __dlpack_device__(self) -> tuple[int, int]: ...

_A = TypeVar("_A", bound=_Array)

def laplacian(u: _A) -> _A:
    """The five-point Laplacian of a float64 array of rank 2. It is zero on the edges."""

def diffuse(u: _Array, rate: float, steps: int = 1) -> float:
    """Takes steps of the heat equation in place, and gives the sum of `u`. The edges stay as they are."""

def evolve(u: _A, rate: _A, steps: int) -> _A:
    """Gives `u` after steps of the heat equation, with a rate for each cell. PyTorch can differentiate it by both."""

@final
class Plate:
    """A field that stays on its device between calls."""

    def __new__(cls, u: _Array) -> Plate: ...
    def advance(self, rate: float, steps: int = 1) -> None: ...
    def copy_to(self, out: _Array) -> None: ...

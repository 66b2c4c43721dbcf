"""The cost model that the planner ranks plans by."""

from typing import Any, NamedTuple

from .. import _native
from .._files import Source, Stored
from .._options import check_device


class Cost(NamedTuple):
    """The cost of one operation.

    Attributes:
        seconds: The operation's latency.
        bytes: The memory that the operation's result takes.
        noise_bits: The bits of precision, or of room for noise, that the operation uses up.
    """

    seconds: float
    bytes: int
    noise_bits: float


class CostModel(Stored):
    """The time, the memory and the noise of each operation on one device.

    The default model has the costs of one CPU core, which are enough to rank plans. For accurate
    times, or for a GPU, `calibrate` the device, and give the result to `program` as `cost_model`.

    >>> model = pozzolan.CostModel()
    >>> model.cost("multiply", "ckks14").seconds > model.cost("add", "ckks14").seconds
    True
    """

    def __init__(self, source: "Source | _native.CostModel | None" = None) -> None:
        self._raw = source if isinstance(source, _native.CostModel) else _native.CostModel(source)

    @classmethod
    def calibrate(cls, device: str = "auto") -> "CostModel":
        """Returns a cost model that is measured on a device, which takes a few seconds."""
        return cls(_native.CostModel.calibrate(check_device(device)))

    def cost(self, operation: str, parameters: str = "ckks14") -> Cost:
        """Returns the cost of one operation on one ciphertext.

        Args:
            operation: "add", "multiply_clear", "multiply", "rotate", "bootstrap" or "lookup".
            parameters: A preset, such as "ckks14" or "bgv13". A lookup ignores it, and always uses
                TFHE's default parameters.
        """
        return Cost(*self._raw.cost(operation, parameters))

    def without(self, operator: str) -> "CostModel":
        """Returns the cost model of a backend that lacks an operator, such as "maximum".

        The planner then avoids that operator, or refuses the program.
        """
        return CostModel(self._raw.without(operator))

    def to_bytes(self) -> bytes:
        """Returns the bytes of the file."""
        return self._raw.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.to_bytes(),)

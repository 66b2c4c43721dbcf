"""`pozzolan.program`: from a function of arrays to its plan."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import _native
from .._explanation import Explanation
from .._options import check_device, count, size, user_line
from ..errors import InputError, PlanError
from . import statistics  # noqa: F401 (with its imports, it gives tensors NumPy's functions)
from .columns import Column, Condition
from .costs import CostModel
from .inputs import as_input
from .outputs import SUFFIXES
from .plans import Plan, Signature
from .reports import Divergence, Profile
from .tables import EncryptedTable, Table
from .tensor import GAP, Tensor

Pass = Callable[[str, list[Tensor], Tensor], Any]


class _Input:
    def __init__(
        self, shape: int | Sequence[int], range: tuple[Any, Any], dtype: Any = float
    ) -> None:
        self.shape = tuple(count("shape", side, 1, 2**40) for side in np.ravel(shape).tolist())
        self.dtype = np.dtype(dtype)
        if self.dtype.kind not in "biuf":
            raise InputError(f"`dtype` must be float, int or bool, and is {self.dtype}")
        try:
            low, high = np.broadcast_arrays(*range)
            trailing = self.shape[len(self.shape) - low.ndim :]
            ends = [np.broadcast_to(end, trailing) for end in (low, high)]
        except (TypeError, ValueError):
            message = "`range` must be a pair of numbers, or of arrays that broadcast to the shape"
            raise InputError(message) from None
        self.range = [as_input("range", end, trailing, self.dtype.kind == "f") for end in ends]
        self._place = user_line()

    def _traced(self, name: str) -> Tensor:
        is_encrypted = isinstance(self, Encrypted)
        ends = self.range if is_encrypted else [self.range[0].min(), self.range[1].max()]
        flat = [np.ravel(end) for end in ends]
        raw = _native.Tensor.input(name, self.shape, flat, is_encrypted, self._place)
        tensor = Tensor(raw, self.dtype.kind == "b")
        if self.dtype.kind in "iu":
            tensor._bounds = (int(self.range[0].min()), int(self.range[1].max()))
        return tensor

    def _array(self, name: str, values: Any) -> Any:
        array = as_input(name, values, self.shape, self.dtype.kind == "f")
        return array.astype(bool) if self.dtype.kind == "b" else array


class Encrypted(_Input):
    """Declares an input that the key's owner encrypts. `program` has an example.

    Args:
        shape: The length along each axis. The first axis is taken to be a batch of rows.
        range: The least and the greatest value, as two numbers or with one for each column. It is
            public, so take it from what the values could be, and never from what they are.
        dtype: float for reals within the program's error, int for exact integers, or bool.
    """


class Clear(_Input):
    """Declares an input that the server supplies, unencrypted, at each run.

    The arguments are the same as those of `Encrypted`.
    """


class Program:
    """A function of arrays that runs in the clear, simulated or encrypted. `program` makes one.

    Calling a program runs the original function on NumPy arrays. A program on a table cannot be
    called, so use `simulate` or `run`. The other methods are those of `plan`. The plan is made at
    its first use, and keeps the values that the function's constants have at that moment.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        inputs: Mapping[str, _Input | EncryptedTable],
        gap: float | None,
        passes: Sequence[Pass],
        options: dict[str, Any],
    ) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        parameters = inspect.signature(function).parameters
        for name, parameter in parameters.items():
            if name not in inputs and parameter.default is parameter.empty:
                raise InputError(
                    f"the parameter {name!r} is not declared: give `program` "
                    f"{name}=pozzolan.Encrypted(shape, range), and rename it if that is an option"
                )
        for name, declared in inputs.items():
            if name not in parameters or not isinstance(declared, _Input | EncryptedTable):
                raise InputError(f"{name!r} is neither an option nor a declared parameter")
        if sum(isinstance(declared, EncryptedTable) for declared in inputs.values()) > 1:
            raise InputError("a program has one table: declare all of its columns together")
        self._inputs = {name: inputs[name] for name in parameters if name in inputs}
        self._gap = gap
        self._passes = passes
        self._options = options
        self._plan: Plan | None = None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        named = Signature(tuple(self._inputs)).bind(args, kwargs)
        if named.keys() != self._inputs.keys():
            raise InputError(f"the inputs are {list(self._inputs)}, and {list(named)} were given")
        # Inside another program, the function is simply traced as part of that one.
        if not any(isinstance(values, Tensor | Table) for values in named.values()):
            for name, own in self._inputs.items():
                if isinstance(own, EncryptedTable):
                    raise InputError("a program on a table is not called: use `simulate` or `run`")
                named[name] = own._array(name, named[name])
        return self._function(**named)

    @property
    def plan(self) -> Plan:
        """The plan, which can be saved, pickled, and split between a client and a server."""
        if self._plan is None:
            token = GAP.set(self._gap)
            try:
                traced, signature = self._trace()
            finally:
                GAP.reset(token)
            raw = _native.Plan.make(traced, self._options)
            self._plan = Plan(raw, self._options["device"], signature)
        return self._plan

    def _trace(self) -> tuple[_native.Program, Signature]:
        result = self._function(**{name: own._traced(name) for name, own in self._inputs.items()})
        form: Any
        if isinstance(result, Mapping):
            form, outputs = "mapping", dict(result)
        elif isinstance(result, tuple | list):
            form, outputs = "tuple", {f"result_{at}": one for at, one in enumerate(result)}
        else:
            form, outputs = "array", {"result": result}
        named = []
        for name, output in outputs.items():
            if not isinstance(name, str) or name.endswith(SUFFIXES):
                raise PlanError(f"an output cannot be named {name!r}")
            if isinstance(output, Table | Column | Condition):
                raise PlanError(f"the output {name!r} has a table's rows: return an aggregate")
            if not isinstance(output, Tensor):
                raise PlanError(f"the output {name!r} depends on no encrypted input")
            raw, suffix = output._as_output()
            named.append((name + suffix, raw))
        traced = _native.Program(named)
        for rewrite in self._passes:
            traced = traced.rewrite(functools.partial(_call_pass, rewrite))
        return traced, Signature(tuple(self._inputs), form, tuple(outputs))

    def run(self, /, *args: Any, **kwargs: Any) -> Any:
        """Encrypts the inputs, evaluates and decrypts, with keys that never leave this process."""
        return self.plan.run(*args, **kwargs)

    def simulate(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the plan's own instructions on clear values, with modelled noise and no keys."""
        return self.plan.simulate(*args, **kwargs)

    def profile(self, /, *args: Any, **kwargs: Any) -> Profile:
        """Runs under encryption, and returns the time and the source line of each operation."""
        return self.plan.profile(*args, **kwargs)

    def debug(self, /, *args: Any, **kwargs: Any) -> Divergence | None:
        """Returns the first operation that exceeds its range or its error bound, or None.

        The plan is simulated, and each result is compared with the exact computation.
        """
        return self.plan.debug(*args, **kwargs)

    def explain(self) -> Explanation:
        """Returns what the plan guarantees and costs, with the three costliest source lines."""
        return self.plan.explain()

    def __reduce__(self) -> str:
        # As a function is, it is pickled by its name.
        return self._function.__qualname__

    def __repr__(self) -> str:
        return f"<Program {self._function.__name__} of {', '.join(self._inputs)}>"


def _call_pass(
    rewrite: Pass, operator: str, operands: list[_native.Tensor], result: _native.Tensor
) -> _native.Tensor | None:
    new = rewrite(operator, [Tensor(operand) for operand in operands], Tensor(result))
    return None if new is None else Tensor._of(new)._raw


def program(
    *,
    error: float = 1e-4,
    gap: float | None = None,
    passes: Sequence[Pass] = (),
    cost_model: CostModel | None = None,
    scheme: str | None = None,
    packing: str | None = None,
    security: int = 128,
    contributors: bool = False,
    public_program: bool = False,
    replies: int | None = None,
    memory: int | str | None = None,
    device: str = "auto",
    **inputs: Encrypted | Clear | EncryptedTable,
) -> Callable[[Callable[..., Any]], Program]:
    """Turns a function of arrays into a `Program`. The planner picks the scheme and parameters.

    >>> weights = np.array([0.5, -1.0, 0.25])
    >>> @pozzolan.program(x=pozzolan.Encrypted((2, 3), (-2, 2)), error=1e-3)
    ... def score(x):
    ...     return np.tanh(x @ weights + 0.1)
    >>> x = [[1.0, -2.0, 0.5], [0.0, 1.5, -1.0]]
    >>> np.allclose(score.run(x), score(x), rtol=0, atol=1e-3)
    True

    Args:
        error: The most that a real output may be off by. Integers are exact.
        gap: Your promise that any two reals that are compared differ by at least this much.
            A closer or equal pair gives an arbitrary result. `debug` finds such pairs.
        passes: Functions that rewrite the program before the planner's own passes. Each is called
            as `rewrite(operator, operands, result)`, and returns a replacement or None. The
            operators are named as in a profile: "sum", "product", "linear map", "maximum", ...
        cost_model: The `CostModel` that the planner uses to rank plans and to estimate times.
        scheme: "ckks", "bgv", "bfv" or "tfhe", in place of the planner's choice.
        packing: "across_rows" or "within_row", in place of the planner's choice.
        security: 128, 192 or 256 bits.
        contributors: Whether others may encrypt inputs, with a `PublicKey`.
            They are trusted to keep to the declared ranges.
        public_program: Whether the client may know the program's constants, so that the server need
            not hide them by noise flooding.
        replies: Requires a proof that one key can safely decrypt this many replies.
        memory: The memory of the server to plan for, such as "4GB".
        device: Where to evaluate: "cpu", "gpu", "gpu:N" or "auto".
        inputs: An `Encrypted`, a `Clear` or an `EncryptedTable` for each parameter of the function.
    """
    named = (error, gap, scheme, contributors, memory, device)
    if any(isinstance(option, _Input | EncryptedTable) for option in named):
        raise InputError("a parameter has the name of one of `program`'s options: rename it")
    options = {
        "error": error,
        "cost_model": None if cost_model is None else cost_model._raw,
        "scheme": scheme,
        "packing": packing,
        "security": count("security", security),
        "contributors": contributors,
        "public_program": public_program,
        "replies": None if replies is None else count("replies", replies, 0, 2**30),
        "memory": None if memory is None else size("memory", memory),
        "device": check_device(device),
    }
    return lambda function: Program(function, inputs, gap, passes, options)

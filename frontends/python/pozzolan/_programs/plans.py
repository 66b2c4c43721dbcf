"""A program's plan, and the part of it that goes to a client."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._explanation import Explanation
from .._files import EvaluationKey, Query, Reply, SecretKey, Source, Stored
from ..errors import InputError
from .reports import Divergence, NodeProfile, Profile

Port = tuple[str, list[int], bool]
"""A tensor's name, its shape, and whether it has reals."""

# A plan has only reals and integers, so the end of an output's name says what else it becomes.
BOOLEANS, INTEGERS = ":bool", ":int"


@dataclass(frozen=True)
class Signature:
    """How a function took its arguments and gave its results. A plan's file does not keep this.

    Attributes:
        parameters: The inputs' names, in the function's order.
        form: Whether the function returned one array, a tuple or a mapping.
    """

    parameters: tuple[str, ...] = ()
    form: Literal["array", "tuple", "mapping"] = "mapping"

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        if len(args) > len(self.parameters):
            known = f"its inputs are {list(self.parameters)}" if self.parameters else "name each"
            raise InputError(f"the program is given {len(args)} inputs by position: {known}")
        named = dict(zip(self.parameters, args, strict=False))
        if repeated := [name for name in kwargs if name in named]:
            raise InputError(f"the input {repeated[0]!r} is given twice")
        return {**named, **kwargs}


def as_input(name: str, values: Any, shape: Sequence[int], is_real: bool) -> NDArray[Any]:
    """Returns a copy of some values as an input of this shape and type, or refuses them."""
    if np.ma.is_masked(values):
        raise InputError(f"{name!r} has masked values: fill them first")
    try:
        array = np.array(values)
    except ValueError as error:
        raise InputError(f"{name!r} is not an array: {error}") from None
    if array.shape != tuple(shape):
        raise InputError(f"{name!r} has the shape {array.shape}, and must have {tuple(shape)}")
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name!r} must have numbers, and has {array.dtype}")
    with np.errstate(invalid="ignore"):
        converted = array.astype(np.float64 if is_real else np.int64)
    if not is_real and not (converted == array).all():
        raise InputError(
            f"{name!r} must have 64-bit integers, and has {array[converted != array][0]}"
        )
    return converted


def _own_name(output: str) -> str:
    return output.removesuffix(BOOLEANS).removesuffix(INTEGERS)


def _inputs(ports: Sequence[Port], named: Mapping[str, Any]) -> list[tuple[str, NDArray[Any]]]:
    if missing := [name for name, _, _ in ports if name not in named]:
        raise InputError(f"the input {missing[0]!r} is missing")
    return [(name, as_input(name, named[name], shape, is_real)) for name, shape, is_real in ports]


class ClientPlan(Stored):
    """All that the key's owner needs of a `Plan`. It has none of the program's constants.

    >>> @pozzolan.program(
    ...     amounts=pozzolan.Encrypted(3, (0, 100), int), prices=pozzolan.Clear(3, (0, 1000), int)
    ... )
    ... def bill(amounts, prices):
    ...     return amounts @ prices
    >>> client = bill.plan.client_plan
    >>> key = client.keygen()
    >>> query = client.encrypt({"amounts": [3, 40, 7]}, key)
    >>> reply = bill.plan.evaluate(query, key.evaluation_key(), {"prices": [250, 10, 99]})
    >>> int(client.decrypt(reply, key))
    1843

    A plan that was read from a file returns a dict, or the array alone if its function did.
    """

    def __init__(
        self, source: "Source | _native.ProgramClient", signature: Signature | None = None
    ) -> None:
        is_made = isinstance(source, _native.ProgramClient)
        self._raw: _native.ProgramClient = source if is_made else _native.ProgramClient(source)  # type: ignore[arg-type, assignment]
        self._inputs, self._outputs = self._raw.ports()
        is_single = [_own_name(name) for name, _, _ in self._outputs] == ["result"]
        self._signature = signature or Signature(form="array" if is_single else "mapping")

    def explain(self) -> Explanation:
        """Says what the plan promises and takes."""
        return Explanation(**self._raw.explain())

    def keygen(self) -> SecretKey:
        """Makes a secret key, which also makes the evaluation key for the server."""
        return SecretKey(self._raw.keygen())

    def encrypt(self, inputs: Mapping[str, Any], secret_key: SecretKey | Source) -> Query:
        """Encrypts the encrypted inputs, by their names. Each must be within its range."""
        self._check_names(inputs, self._inputs)
        return Query(
            self._raw.encrypt(SecretKey._of(secret_key)._raw, _inputs(self._inputs, inputs))
        )

    def decrypt(self, reply: Reply | Source, secret_key: SecretKey | Source) -> Any:
        """Returns the results in a reply, which may be shown to anyone."""
        key = SecretKey._of(secret_key)
        return self._results(self._raw.decrypt(key._raw, Reply._of(reply).to_bytes()))

    def _check_names(self, named: Mapping[str, Any], ports: Sequence[Port]) -> None:
        if not isinstance(named, Mapping):
            raise InputError("give the inputs as a dict from each name to its array")
        known = {*self._signature.parameters, *(name for name, _, _ in ports)}
        if unknown := [name for name in named if name not in known]:
            raise InputError(
                f"the plan has no input {unknown[0]!r}: its inputs are {sorted(known)}"
            )

    def _results(self, outputs: Sequence[NDArray[Any]]) -> Any:
        results = {}
        for (name, shape, _), values in zip(self._outputs, outputs, strict=True):
            array = values.reshape(shape)
            if name.endswith(BOOLEANS):
                array = np.asarray(array > 0.5)
            elif name.endswith(INTEGERS):
                array = np.asarray(np.rint(array), np.int64)
            results[_own_name(name)] = array[()]
        if self._signature.form == "array":
            return results["result"]
        return tuple(results.values()) if self._signature.form == "tuple" else results

    def to_bytes(self) -> bytes:
        """Returns the bytes of the file."""
        return self._raw.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.to_bytes(), self._signature)

    def __repr__(self) -> str:
        return f"<ClientPlan of {', '.join(name for name, _, _ in self._inputs)}>"


class Plan(Stored):
    """A program with its scheme, parameters and instructions. It holds the program's constants.

    `Program` has an example, and `ClientPlan` has the steps of two parties.
    """

    def __init__(
        self,
        source: "Source | _native.Plan",
        device: str = "auto",
        signature: Signature | None = None,
    ) -> None:
        self._raw = source if isinstance(source, _native.Plan) else _native.Plan(source, device)
        self._device = device
        self._clear = self._raw.clear_ports()
        self.client_plan = ClientPlan(self._raw.client(), signature)
        """The part of the plan that goes to the key's owner."""

    def _bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, Any]:
        """Returns the encrypted inputs and the clear ones."""
        client = self.client_plan
        named = client._signature.bind(args, kwargs)
        client._check_names(named, [*client._inputs, *self._clear])
        return _inputs(client._inputs, named), _inputs(self._clear, named)

    def run(self, /, *args: Any, **kwargs: Any) -> Any:
        """Encrypts the inputs, evaluates and decrypts, with keys that never leave this process."""
        return self.client_plan._results(self._raw.run(*self._bind(args, kwargs)))

    def simulate(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the plan's own instructions on clear values, with modelled noise and no keys."""
        encrypted, clear = self._bind(args, kwargs)
        return self.client_plan._results(self._raw.simulate(encrypted + clear))

    def profile(self, /, *args: Any, **kwargs: Any) -> Profile:
        """Runs under encryption, and returns the time of each operation with its line."""
        text, dot, trace, nodes = self._raw.profile(*self._bind(args, kwargs))
        return Profile(text, dot, trace, [NodeProfile(*node) for node in nodes])

    def debug(self, /, *args: Any, **kwargs: Any) -> Divergence | None:
        """Simulates beside the exact computation, and returns the first operation that strays."""
        return self._debug(args, kwargs, is_encrypted=False)

    def debug_encrypted(self, /, *args: Any, **kwargs: Any) -> Divergence | None:
        """Debugs as `debug` does, beside an encrypted run too."""
        return self._debug(args, kwargs, is_encrypted=True)

    def _debug(self, args: Any, kwargs: Any, is_encrypted: bool) -> Divergence | None:
        encrypted, clear = self._bind(args, kwargs)
        found = self._raw.debug(encrypted + clear, is_encrypted)
        return None if found is None else Divergence(*found)

    def evaluate(
        self,
        query: Query | Source,
        evaluation_key: EvaluationKey | Source,
        clear_inputs: Mapping[str, Any] | None = None,
    ) -> Reply:
        """Turns a query into its reply, with no secret. The last evaluation key stays loaded."""
        self.client_plan._check_names(clear_inputs or {}, self._clear)
        clear = _inputs(self._clear, clear_inputs or {})
        key = EvaluationKey._of(evaluation_key)
        return Reply(self._raw.evaluate(Query._of(query).to_bytes(), key.to_bytes(), clear))

    def explain(self) -> Explanation:
        """Says what the plan promises and takes, and names its three costliest lines."""
        return Explanation(**self._raw.explain())

    def instructions(self) -> str:
        """Returns the instructions on ciphertexts, under the lines that they came from."""
        return self._raw.instructions()

    def to_bytes(self) -> bytes:
        """Returns the bytes of the file."""
        return self._raw.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.to_bytes(), self._device, self.client_plan._signature)

    def __repr__(self) -> str:
        return f"<Plan of {', '.join(name for name, _, _ in self.client_plan._inputs)}>"

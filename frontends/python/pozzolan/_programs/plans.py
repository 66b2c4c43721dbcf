"""A program's plan, and the part of it that goes to a client."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from .. import _native
from .._explanation import Explanation
from .._files import EvaluationKey, PublicKey, Query, Reply, SecretKey, Source, Stored
from ..errors import InputError
from .inputs import Port, some_inputs, whole_inputs
from .outputs import Output, as_result, own_name
from .parts import Part
from .reports import Divergence, NodeProfile, Profile


@dataclass(frozen=True)
class Signature:
    """How a function took its arguments and gave its results. A plan's file does not keep this.

    Attributes:
        parameters: The inputs' names, in the function's order.
        form: Whether the function returned one array, a tuple or a mapping.
        results: The outputs' names, in the function's order.
    """

    parameters: tuple[str, ...] = ()
    form: Literal["array", "tuple", "mapping"] = "mapping"
    results: tuple[str, ...] = ()

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        if len(args) > len(self.parameters):
            known = f"its inputs are {list(self.parameters)}" if self.parameters else "name each"
            raise InputError(f"the program is given {len(args)} inputs by position: {known}")
        named = dict(zip(self.parameters, args, strict=False))
        if repeated := [name for name in kwargs if name in named]:
            raise InputError(f"the input {repeated[0]!r} is given twice")
        return {**named, **kwargs}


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

    If the plan was read from a file, `decrypt` returns a dict of results, even where the function
    returned a tuple. If the function returned a single array, `decrypt` returns that array.
    """

    def __init__(
        self, source: "Source | _native.ProgramClient", signature: Signature | None = None
    ) -> None:
        is_made = isinstance(source, _native.ProgramClient)
        self._raw: _native.ProgramClient = source if is_made else _native.ProgramClient(source)  # type: ignore[arg-type, assignment]
        inputs, self._outputs = self._raw.ports()
        streamed = {name: (True, *flags) for name, *flags in self._raw.streamed()}
        self._inputs = [Port(*port, *streamed.get(port[0], ())) for port in inputs]
        names = [own_name(name) for name, _, _ in self._outputs]
        # A plan lists its statistics last, so the places of a tuple come from their names.
        places = [f"result_{at}" for at in range(len(names))]
        form: Any = "array" if names == ["result"] else "mapping"
        results = tuple(places if set(places) == set(names) else names)
        self._signature = signature or Signature(form=form, results=results)

    def explain(self) -> Explanation:
        """Returns what the plan guarantees and costs."""
        return Explanation(**self._raw.explain())

    def keygen(self) -> SecretKey:
        """Makes a secret key. Its `evaluation_key` method makes the key for the server."""
        return SecretKey(self._raw.keygen())

    def encrypt(self, inputs: Mapping[str, Any], secret_key: SecretKey | Source) -> Query:
        """Encrypts all but the `Clear` inputs, given by name. Each must be within its range."""
        self._check_names(inputs, self._inputs)
        return Query(
            self._raw.encrypt(SecretKey._of(secret_key)._raw, whole_inputs(self._inputs, inputs))
        )

    def encrypt_part(self, inputs: Mapping[str, Any], key: SecretKey | PublicKey | Source) -> Part:
        """Encrypts only the inputs that are given, to be joined with the others for a run.

        A part may hold any number of a table's rows. A table can therefore be encrypted in parts
        and stored once, while each query encrypts only its own inputs. `Part` has an example.

        Args:
            inputs: The values of some encrypted inputs, by their names.
            key: The secret key, or its `PublicKey`. Whoever uses the public key is a contributor,
                and is trusted to keep to the declared ranges.
        """
        self._check_names(inputs, self._inputs)
        given = some_inputs(self._inputs, inputs)
        if not isinstance(key, SecretKey | Stored) and _native.identify(key)[0] in PublicKey._KINDS:
            key = PublicKey(key)
        if isinstance(key, PublicKey):
            return Part(self._raw.contribute(key.to_bytes(), given))
        return Part(self._raw.encrypt_part(SecretKey._of(key)._raw, given))

    def decrypt(self, reply: Reply | Source, secret_key: SecretKey | Source) -> Any:
        """Returns the results in a reply, which may be shown to anyone."""
        key = SecretKey._of(secret_key)
        return self._results(self._raw.decrypt(key._raw, Reply._of(reply).to_bytes()))

    def _check_names(self, named: Mapping[str, Any], ports: Sequence[Port]) -> None:
        if not isinstance(named, Mapping):
            raise InputError("give the inputs as a dict from each name to its array")
        known = {*self._signature.parameters, *(port.parameter for port in ports)}
        if unknown := [name for name in named if name not in known]:
            raise InputError(
                f"the plan has no input {unknown[0]!r}: its inputs are {sorted(known)}"
            )

    def _results(self, outputs: Sequence[Output]) -> Any:
        found = {}
        for (name, shape, _), output in zip(self._outputs, outputs, strict=True):
            found[own_name(name)] = as_result(name, shape, output)
        results = {name: found[name] for name in self._signature.results}
        if self._signature.form == "array":
            return results["result"]
        return tuple(results.values()) if self._signature.form == "tuple" else results

    def to_bytes(self) -> bytes:
        """Returns the bytes of the file."""
        return self._raw.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.to_bytes(), self._signature)

    def __repr__(self) -> str:
        return f"<ClientPlan of {', '.join(port.label for port in self._inputs)}>"


class Plan(Stored):
    """A program with its scheme, parameters and instructions. It holds the program's constants.

    `program` has an example, and `ClientPlan` shows the steps of a client and a server.
    """

    def __init__(
        self,
        source: "Source | _native.Plan",
        device: str = "auto",
        signature: Signature | None = None,
    ) -> None:
        self._raw = source if isinstance(source, _native.Plan) else _native.Plan(source, device)
        self._device = device
        self._clear = [Port(*port) for port in self._raw.clear_ports()]
        self.client_plan = ClientPlan(self._raw.client(), signature)
        """The part of the plan that goes to the key's owner."""

    def _bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, Any]:
        """Returns the encrypted inputs and the clear ones."""
        client = self.client_plan
        named = client._signature.bind(args, kwargs)
        client._check_names(named, [*client._inputs, *self._clear])
        return whole_inputs(client._inputs, named), whole_inputs(self._clear, named)

    def run(self, /, *args: Any, **kwargs: Any) -> Any:
        """Encrypts the inputs, evaluates and decrypts, with keys that never leave this process."""
        return self.client_plan._results(self._raw.run(*self._bind(args, kwargs)))

    def simulate(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the plan's own instructions on clear values, with modelled noise and no keys."""
        encrypted, clear = self._bind(args, kwargs)
        return self.client_plan._results(self._raw.simulate(encrypted + clear))

    def profile(self, /, *args: Any, **kwargs: Any) -> Profile:
        """Runs under encryption, and returns the time and the source line of each operation."""
        text, dot, trace, nodes = self._raw.profile(*self._bind(args, kwargs))
        return Profile(text, dot, trace, [NodeProfile(*node) for node in nodes])

    def debug(self, /, *args: Any, **kwargs: Any) -> Divergence | None:
        """Returns the first operation that exceeds its range or its error bound, or None.

        The plan is simulated, and each result is compared with the exact computation.
        """
        return self._debug(args, kwargs, is_encrypted=False)

    def debug_encrypted(self, /, *args: Any, **kwargs: Any) -> Divergence | None:
        """Does the same as `debug`, and also checks each operation of an encrypted run."""
        return self._debug(args, kwargs, is_encrypted=True)

    def _debug(self, args: Any, kwargs: Any, is_encrypted: bool) -> Divergence | None:
        encrypted, clear = self._bind(args, kwargs)
        found = self._raw.debug(encrypted + clear, is_encrypted)
        return None if found is None else Divergence(*found)

    def evaluate(
        self,
        query: Query | Part | Source,
        evaluation_key: EvaluationKey | Source,
        clear_inputs: Mapping[str, Any] | None = None,
    ) -> Reply:
        """Computes the reply to a query. This is the server's step, and needs no secret key.

        The most recent evaluation key stays loaded for the next call. A GPU keeps up to 16 keys.
        """
        self.client_plan._check_names(clear_inputs or {}, self._clear)
        clear = whole_inputs(self._clear, clear_inputs or {})
        key = EvaluationKey._of(evaluation_key)
        inputs = query._raw if isinstance(query, Part) else Query._of(query).to_bytes()
        return Reply(self._raw.evaluate(inputs, key.to_bytes(), clear))

    def explain(self) -> Explanation:
        """Returns what the plan guarantees and costs, with the three costliest source lines."""
        return Explanation(**self._raw.explain())

    def instructions(self) -> str:
        """Returns the instructions on ciphertexts, grouped by your source lines."""
        return self._raw.instructions()

    def to_bytes(self) -> bytes:
        """Returns the bytes of the file."""
        return self._raw.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.to_bytes(), self._device, self.client_plan._signature)

    def __repr__(self) -> str:
        return f"<Plan of {', '.join(port.label for port in self.client_plan._inputs)}>"

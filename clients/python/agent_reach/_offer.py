from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any, get_args, get_type_hints

from ._context import Context, Handoff
from ._errors import ReachError
from ._options import to_wire
from ._shapes import Shape, Shapes, is_record


class Offer:
    """A function as a capability: its description and schemas, and how an input becomes its arguments."""

    def __init__(self, name: str, handler: Callable[..., Any], options: Mapping[str, Any]) -> None:
        self.name, self.handler = name, handler
        inner = inspect.unwrap(handler)
        self.is_async = any(inspect.iscoroutinefunction(f) or inspect.isasyncgenfunction(f) for f in (handler, inner))
        streams = inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner)
        try:
            hints = get_type_hints(handler, include_extras=True) if inspect.isroutine(handler) else {}
            self._read_signature(hints, is_typed="input" not in options)
            output = None if "output" in options else _output_schema(hints.get("return", Any), streams)
        except (TypeError, NameError) as error:
            advice = "Change the hint, or pass a JSON Schema as input= or output=."
            raise ReachError("INVALID_CONFIG", f'cannot describe "{name}": {error}. {advice}') from error
        described = {"description": inspect.getdoc(handler), "input": self._input and self._input.schema}
        self.options = to_wire({**described, "output": output, "streams": streams or None, **options})

    def bind(self, input: Any, context: Context) -> Callable[[], Any]:
        try:
            value = None if self._input is None else self._input.read(input)
        except (ValueError, ArithmeticError) as error:
            raise ReachError("INVALID_INPUT", f'"{self.name}" refused the input: {error}') from error
        named = {self._whole: value} if self._whole is not None else dict(value or {})
        named.update(dict.fromkeys(self._contexts, context))
        leading = [named.pop(name) for name in self._leading if name in named]
        return lambda: self.handler(*leading, **named)

    def _read_signature(self, hints: dict[str, Any], is_typed: bool) -> None:
        every = inspect.signature(self.handler).parameters.values()
        self._contexts = [p.name for p in every if hints.get(p.name, p.name) in (Context, Context | None, "ctx")]
        self._leading = [p.name for p in every if p.kind is p.POSITIONAL_ONLY]
        given = [p for p in every if p.name not in self._contexts and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        is_open = any(p.kind is p.VAR_KEYWORD for p in every)
        shapes = Shapes("validation")
        types = {p.name: hints.get(p.name, Any) if is_typed or _is_known(hints.get(p.name)) else Any for p in given}
        sole = given[0].name if len(given) == 1 and not is_open else None
        is_whole = sole is not None and (sole == "input" or sole in self._leading or is_record(hints.get(sole)))
        self._whole = sole if is_whole else None
        self._input: Shape | None = None
        if self._whole is not None:
            self._input = shapes.whole(shapes.of(types[self._whole]))
        elif given or is_open:
            self._input = shapes.whole(shapes.fields(types, [p.name for p in given if p.default is p.empty], is_open))


def _is_known(hint: Any) -> bool:
    try:
        return hint is not None and bool(Shapes("validation").of(hint))
    except TypeError:
        return False


def _output_schema(hint: Any, streams: bool) -> dict[str, Any] | None:
    if streams:
        hint = next(iter(get_args(hint)), Any)
    # Another agent's answer is whatever that gives.
    if hint is Handoff or Handoff in get_args(hint):
        return None
    shapes = Shapes("serialization")
    return shapes.whole(shapes.of(hint)).schema or None

"""Turns a type hint into a JSON Schema, and a function that reads such JSON into that type."""

from __future__ import annotations

import base64
import dataclasses
import types
import typing
from collections import abc
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints
from uuid import UUID

Schema = dict[str, Any]


class Shape(NamedTuple):
    schema: Schema
    read: Callable[[Any], Any]


def _checked(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise ValueError(f"expected {kinds[0].__name__}, and got {type(value).__name__}")
    return value


def _text(schema: Schema, read: Callable[[str], Any]) -> Shape:
    return Shape(schema, lambda value: read(_checked(value, str)))


_PLAIN: dict[Any, Shape] = {
    Any: Shape({}, lambda value: value),
    object: Shape({}, lambda value: value),
    str: _text({"type": "string"}, str),
    int: Shape({"type": "integer"}, lambda value: _checked(value, int)),
    float: Shape({"type": "number"}, lambda value: float(_checked(value, float, int))),
    bool: Shape({"type": "boolean"}, lambda value: _checked(value, bool)),
    type(None): Shape({"type": "null"}, lambda value: _checked(value, type(None))),
    # These two name no type, since other agents may send real bytes and dates, which the gateway then spells out.
    bytes: _text({"contentEncoding": "base64"}, lambda text: base64.b64decode(text, validate=True)),
    datetime: _text({"description": "ISO 8601"}, lambda text: datetime.fromisoformat(text.replace("Z", "+00:00"))),
    date: _text({"type": "string", "format": "date"}, date.fromisoformat),
    time: _text({"type": "string"}, time.fromisoformat),
    UUID: _text({"type": "string", "format": "uuid"}, UUID),
    Path: _text({"type": "string"}, Path),
    Decimal: Shape({"type": ["string", "number"]}, lambda value: Decimal(str(_checked(value, str, int, float)))),
}
_LISTS = {list: list, abc.Sequence: list, abc.Collection: list, abc.Iterable: list, set: set, frozenset: frozenset}


def _choice(values: dict[Any, Any]) -> Shape:
    def read(value: Any) -> Any:
        if value not in list(values):
            raise ValueError(f"expected one of {list(values)}")
        return values[value]

    return Shape({"enum": list(values)}, read)


def _either(shapes: list[Shape]) -> Shape:
    def read(value: Any) -> Any:
        problems = []
        for shape in shapes:
            try:
                return shape.read(value)
            except (ValueError, ArithmeticError) as error:
                problems.append(str(error))
        raise ValueError("; or ".join(problems))

    return Shape({"anyOf": [shape.schema for shape in shapes]}, read)


def is_record(hint: Any) -> bool:
    return isinstance(hint, type) and (
        dataclasses.is_dataclass(hint) or hasattr(hint, "__required_keys__") or hasattr(hint, "parse_obj")
    )


class Shapes:
    """Makes the shapes of one schema, whose shared definitions it collects."""

    def __init__(self, side: Literal["validation", "serialization"]) -> None:
        self._side = side
        self._definitions: Schema = {}
        self._open: list[type] = []
        self._recursive: set[type] = set()
        self._readers: dict[type, Callable[[Any], Any]] = {}

    def whole(self, shape: Shape) -> Shape:
        return Shape({**shape.schema, **({"$defs": self._definitions} if self._definitions else {})}, shape.read)

    def of(self, hint: Any) -> Shape:
        origin, args = get_origin(hint) or hint, get_args(hint)
        if origin is Annotated:
            schema, read = self.of(args[0])
            notes = [note for note in args[1:] if isinstance(note, str)]
            return Shape({**schema, "description": notes[0]} if notes else schema, read)
        if origin is Literal:
            return _choice({getattr(value, "value", value): value for value in args})
        if origin in (Union, types.UnionType):
            return _either([self.of(arg) for arg in args])
        if getattr(origin, "_name", None) in ("Required", "NotRequired", "ReadOnly"):
            return self.of(args[0])
        if origin in _LISTS or (origin is tuple and (not args or args[-1] is ...)):
            item, make = self.of(args[0] if args else Any), _LISTS.get(origin, tuple)
            return Shape({"type": "array", "items": item.schema}, lambda got: make(map(item.read, _checked(got, list))))
        if origin is tuple:
            parts = [self.of(arg) for arg in args]
            return Shape(
                {"type": "array", "prefixItems": [p.schema for p in parts], "items": False, "minItems": len(parts)},
                lambda got: tuple(part.read(one) for part, one in zip(parts, _checked(got, list), strict=True)),
            )
        if origin in (dict, abc.Mapping):
            key, entry = (self.of(arg) for arg in args or (str, Any))
            read_key = int if args and args[0] is int else key.read
            return Shape(
                {"type": "object", "additionalProperties": entry.schema},
                lambda got: {read_key(name): entry.read(value) for name, value in _checked(got, dict).items()},
            )
        return self._named(hint)

    def fields(self, hints: dict[str, Any], required: list[str], is_open: bool = False) -> Shape:
        shapes = {name: self.of(hint) for name, hint in hints.items()}

        def read(value: Any) -> dict[str, Any]:
            found = dict(_checked(value, dict))
            if odd := [name for name in required if name not in found] or ([] if is_open else found.keys() - shapes):
                raise ValueError(f"{', '.join(sorted(odd))}: missing, or not a field")
            for name in shapes.keys() & found:
                try:
                    found[name] = shapes[name].read(found[name])
                except (ValueError, ArithmeticError) as error:
                    raise ValueError(f"{name}: {error}") from error
            return found

        properties = {name: shape.schema for name, shape in shapes.items()}
        schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": is_open}
        return Shape(schema, read)

    def _named(self, hint: Any) -> Shape:
        if plain := _PLAIN.get(type(None) if hint is None else hint):
            return plain
        if isinstance(hint, typing.TypeVar):
            return _PLAIN[Any]
        if inner := getattr(hint, "__supertype__", None) or getattr(hint, "__value__", None):
            return self.of(inner)
        if isinstance(hint, type) and issubclass(hint, Enum):
            return _choice({member.value: member for member in hint})
        if hasattr(hint, "model_json_schema"):
            prefix = f"{len(self._definitions)}."
            schema = hint.model_json_schema(mode=self._side, ref_template=f"#/$defs/{prefix}{{model}}")
            self._definitions.update({prefix + name: inner for name, inner in schema.pop("$defs", {}).items()})
            return Shape(schema, hint.model_validate)
        if not is_record(hint):
            raise TypeError(f"no JSON Schema is known for {hint!r}")
        return self._record(hint)

    def _record(self, record: Any) -> Shape:
        """A record that holds itself is defined once, and referred to."""
        name = f"{record.__module__}.{record.__name__}"
        if record in self._open:
            self._recursive.add(record)
            return Shape({"$ref": f"#/$defs/{name}"}, lambda value: self._readers[record](value))
        self._open.append(record)
        shape = self._model(record) if hasattr(record, "parse_obj") else self._fields_of(record)
        self._open.pop()
        self._readers[record] = shape.read
        if record in self._recursive:
            self._definitions[name] = shape.schema
        return shape

    def _fields_of(self, record: Any) -> Shape:
        # A result may be of a subclass, or have keys that its type does not name.
        hints, is_open = get_type_hints(record, include_extras=True), self._side == "serialization"
        if not dataclasses.is_dataclass(record):
            # Under postponed annotations, a TypedDict counts its NotRequired keys as required.
            optional = [name for name in hints if getattr(get_origin(hints[name]), "_name", None) == "NotRequired"]
            return self.fields(hints, sorted(record.__required_keys__ - set(optional)), is_open)
        fields = [field for field in dataclasses.fields(record) if field.init]
        required = [field.name for field in fields if field.default is field.default_factory is dataclasses.MISSING]
        schema, read = self.fields({field.name: hints[field.name] for field in fields}, required, is_open)
        make: Any = record
        return Shape(schema, lambda value: make(**read(value)))

    def _model(self, model: Any) -> Shape:
        """Pydantic 1's own schemas refuse null for an optional field. The model checks what this leaves out."""
        properties = {}
        for field in model.__fields__.values():
            try:
                schema = self.of(field.outer_type_).schema
            except TypeError:
                schema = {}
            schema = {"anyOf": [schema, {"type": "null"}]} if field.allow_none else schema
            about = field.field_info.description
            properties[field.alias] = {**schema, "description": about} if about else schema
        required = [field.alias for field in model.__fields__.values() if field.required]
        return Shape({"type": "object", "properties": properties, "required": required}, model.parse_obj)

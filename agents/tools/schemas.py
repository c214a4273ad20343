"""Writes a tool's schema for a model, in as few tokens as it can."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from agents.llm.messages import Json

# Limits are still checked, and named, when a call comes.
_NOISE = frozenset(
    {"title", "pattern", "additionalProperties", "minimum", "exclusiveMinimum", "maximum"}
    | {"minLength", "maxLength", "minItems", "maxItems", "maxProperties"}
)
_ONLY_FOR_PEOPLE = frozenset({"external"})


class Compact(GenerateJsonSchema):
    """Leaves out what only costs tokens."""

    left_out = _NOISE

    def generate(self, *arguments: Any, **options: Any) -> Json:
        schema = super().generate(*arguments, **options)
        return self._trimmed(schema, schema.pop("$defs", {}))

    def nullable_schema(self, schema: Any) -> Json:
        return self.generate_inner(schema["schema"])

    def _trimmed(self, node: Json, named: Json) -> Json:
        """Also writes each named schema out in its place, without its docstring."""
        if "$ref" in node:
            node = named[node["$ref"].rpartition("/")[2]] | {"description": ""} | node
        is_empty = {key for key in ("default", "description") if not node.get(key)}
        node = {key: value for key, value in node.items() if key not in {"$ref", *self.left_out, *is_empty}}
        if "items" in node:
            node["items"] = self._trimmed(node["items"], named)
        if "properties" in node:
            kept = {name: one for name, one in node["properties"].items() if name not in _ONLY_FOR_PEOPLE}
            node["properties"] = {name: self._trimmed(one, named) for name, one in kept.items()}
        return node


class Bare(Compact):
    """Also leaves out the words for each argument, for a tool whose own description says enough."""

    left_out = _NOISE | {"description"}

"""Print the JSON Schema of a suite, for editors. It has what this folder's conftest.py and plugins add."""

import argparse
import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from judgetests.cli.arguments import local_registry
from judgetests.run.registry import Registry
from judgetests.suite.fields import Spec
from judgetests.suite.schema import SuiteSpec


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace) -> int:
    print(json.dumps(suite_schema(local_registry()), indent=1))
    return 0


class _AsWritten(GenerateJsonSchema):
    """A suite may write a number for a text, one value for a list, and so on. See `suite/fields.py`."""

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        strict = self.generate_inner(schema["schema"])
        written = schema.get("json_schema_input_schema")
        shorthand = self.generate_inner(written) if written else strict.get("items")
        return {"anyOf": [strict, shorthand]} if shorthand else strict


def suite_schema(registry: Registry) -> dict[str, Any]:
    models: list[type[Spec]] = [SuiteSpec, *registry.judges.values()]
    refs, schema = models_json_schema([(model, "validation") for model in models], schema_generator=_AsWritten)
    definitions = schema["$defs"]
    suite, *judges = (refs[model, "validation"] for model in models)
    metrics = sorted({name for task in registry.tasks for name in registry.metrics(task)})
    perturbation = {"enum": ["all", *registry.perturbations]}
    for name in ["CriterionSpec", *(ref["$ref"].rpartition("/")[2] for ref in [suite, *judges])]:
        keys = definitions[name]["properties"]
        threshold = keys["thresholds"]["additionalProperties"]
        keys["thresholds"] |= {"properties": dict.fromkeys(metrics, threshold), "additionalProperties": False}
        if "task" in keys:
            keys["task"] = {"enum": list(registry.tasks)}
        if "perturbations" in keys:
            keys["perturbations"]["anyOf"] = [perturbation, {"type": "array", "items": perturbation}, {"type": "null"}]
        if "kind" in keys:
            keys["kind"] = {"enum": list(registry.judges)}
    for definition in definitions.values():
        if "rows" in definition.get("properties", ()):
            definition["required"].remove("path")
            inline = {"required": ["rows"], "properties": {"rows": {"type": "array"}}}
            definition["oneOf"] = [{"required": ["path"]}, inline]
        if "vary" in definition.get("properties", ()):  # A key that is needed may be among the varied ones.
            needed = {key: definition.pop(key) for key in ("required", "oneOf") if key in definition}
            definition["anyOf"] = [needed, {"required": ["vary"]}]
    faults = sorted({fault for task in registry.tasks.values() for fault in task.faults})
    definitions["AuditSpec"]["properties"]["waive"]["propertyNames"] = {"enum": faults}
    definitions["CriterionSpec"]["type"] = ["object", "null"]
    root = definitions.pop("SuiteSpec")
    by_kind = zip(registry.judges, judges, strict=True)
    root["properties"]["judges"]["additionalProperties"] = {
        "type": "object",
        "required": ["kind"],
        "properties": {"kind": {"enum": list(registry.judges)}},
        "allOf": [{"if": {"properties": {"kind": {"const": kind}}}, "then": ref} for kind, ref in by_kind],
    }
    return {"$schema": GenerateJsonSchema.schema_dialect, **root, "title": "A judgetests suite", "$defs": definitions}

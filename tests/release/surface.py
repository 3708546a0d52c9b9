"""Prints what a program can rely on, as JSON. `fixtures/release/surface.json` is a release's."""

import argparse
import inspect
import json
from pathlib import Path

import pyarrow as pa

import citelake
from citelake.cli.parser import build_parser
from citelake.sources import reading
from citelake.stages import STAGES

JOBS = Path(citelake.__file__).parents[2] / "jobs"


def commands(parser, name="citelake"):
    """By command, its positional arguments in order, and each spelling of each flag."""
    found = {name: {"positional": [], "flags": {}}}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, subparser in action.choices.items():
                found |= commands(subparser, f"{name} {word}")
        elif not action.option_strings:
            found[name]["positional"].append(action.nargs)
        for flag in action.option_strings:
            found[name]["flags"][flag] = {
                "action": type(action).__name__,
                "nargs": action.nargs,
                "default": action.default,
                "required": action.required,
                "choices": action.choices,
            }
    return found


def leaves(name, data_type):
    """A column, or each field within it, with its type."""
    if pa.types.is_list(data_type):
        return leaves(f"{name}[]", data_type.value_type)
    if pa.types.is_struct(data_type):
        return [leaf for field in data_type for leaf in leaves(f"{name}.{field.name}", field.type)]
    return [f"{name}: {data_type}"]


def tables():
    return {
        table.name: {column.name: leaves(column.name, column.type) for column in table.columns}
        for table in STAGES.tables
    }


def parameters(function):
    if isinstance(function, property):
        return "property"
    return [
        [one.name, one.kind.name, "required" if one.default is one.empty else repr(one.default)]
        for one in inspect.signature(function).parameters.values()
    ]


def signatures():
    functions = {f"reading.{name}": getattr(reading, name) for name in ("cut", "parse")}
    for name in citelake.charts.__all__:
        functions[f"charts.{name}"] = getattr(citelake.charts, name)
    for owner in (citelake.Lake, citelake.Pipeline):
        for name, member in vars(owner).items():
            if name == "__init__" or not name.startswith("_"):
                functions[f"{owner.__name__}.{name}"] = member
    return {name: parameters(function) for name, function in functions.items()}


def surface():
    return {
        "commands": commands(build_parser()),
        "jobs": sorted(job.name for job in JOBS.glob("*.py")),
        "tables": tables(),
        "names": [*citelake.__all__, *(f"reading.{name}" for name in reading.__all__)],
        "signatures": signatures(),
    }


if __name__ == "__main__":
    print(json.dumps(surface(), indent=1))

"""NAVSIM's result CSVs: v1, v2 and two-stage. Sub-scores are used as given, with no human filter."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judgetests.driving import epdms
from judgetests.toolkit import DataError, cell_text, excerpt, is_blank, label_key, read_table, short_path

SAME_SCORE = 1e-9
_V2 = {name: re.sub(r"\W", "_", words) for name, words in epdms.NAMES.items()}
_V1 = {name: _V2[name] for name in ("NC", "DAC", "EP", "TTC")} | {"C": "comfort"}
_STAGES = ("", "_stage_one", "_stage_two")
_SUMMARY = re.compile(r"average.*|extended_pdm_score.*|pseudo_closed_loop", re.I)
_TOKEN = re.compile(r"[0-9a-f]{16,17}")
_VALID: dict[object, bool] = {"true": True, 1.0: True, "false": False, 0.0: False}


@dataclass(frozen=True)
class Result:
    subscores: Mapping[str, float]
    stated_score: float
    stage: int | None
    log: str | None

    @property
    def score(self) -> float:
        return epdms.rule_score(self.subscores)


@dataclass(frozen=True)
class Results:
    scenes: Mapping[str, Result]
    """By token."""
    invalid: list[str]
    summaries: list[str]


def read_results(path: Path) -> Results:
    table = read_table(path, id_column="token")
    for column in ("valid", "score"):
        table.require(column, "Is this a NAVSIM result file?")
    tokens = [cell_text(cells["token"]) for _, cells in table.rows]
    # Summary rows come last, and NAVSIM keeps adding new ones.
    last_scene = max((row for row, token in enumerate(tokens) if _TOKEN.fullmatch(token)), default=len(tokens))
    scenes, invalid, summaries, seen = {}, [], [], set()
    for row, (token, (place, cells)) in enumerate(zip(tokens, table.rows, strict=True)):
        try:
            if row > last_scene or _SUMMARY.fullmatch(token):
                summaries.append(token)
            elif not token or token in seen:
                raise ValueError(f"the token '{token}' is {'given twice' if token else 'blank'}")
            elif _is_valid(cells):
                scenes[token] = _result(cells)
            else:
                invalid.append(token)
        except ValueError as error:
            raise place.error(str(error)) from None
        seen.add(token)
    if not scenes:
        raise DataError(f"{short_path(path)}: no row is a valid scene")
    return Results(scenes, invalid, summaries)


def _is_valid(cells: Mapping[str, Any]) -> bool:
    valid = _VALID.get(label_key(cells["valid"]))
    if valid is None:
        raise ValueError(f"valid is {excerpt(cells['valid'])}, and must be True or False")
    return valid


def _result(cells: Mapping[str, Any]) -> Result:
    stages = [stage for stage, suffix in enumerate(_STAGES) if not is_blank(cells.get(_V2["NC"] + suffix))]
    if len(stages) != 1:
        raise ValueError(f"{_V2['NC']} is {'filled in for two stages' if stages else 'missing or blank'}")
    columns = {name: column + _STAGES[stages[0]] for name, column in (_V1 if "comfort" in cells else _V2).items()}
    subscores = {
        name: _share(cells, column)
        for name, column in columns.items()
        if name != "EC" or not (is_blank(cells.get(column)) or label_key(cells[column]) == "nan")
    }
    return Result(subscores, _share(cells, "score"), stages[0] or None, cells.get("log_name") or None)


def _share(cells: Mapping[str, Any], column: str) -> float:
    value = label_key(cells.get(column))
    if not isinstance(value, float) or not 0 <= value <= 1 + 1e-9:
        raise ValueError(f"{column} is {excerpt(cells.get(column))}, and must be a number from 0 to 1")
    return value

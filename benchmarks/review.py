"""How many planted wrong labels the first tenth of `judgetests review`'s list holds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmarks.harness import REFERENCE_DATA, print_table
from benchmarks.replayed import replayed
from judgetests.evidence.evidence import Evidence
from judgetests.measure.suspect_labels import doubts

FOUR = ("gpt4", "gpt4-cot", "gpt4-metrics-reference", "palm2")
THE_REST = ("gpt4-no-rules", "falcon", "llama2", "chatgpt")
SHARE_WRONG = 0.05


def llmbar(judges: Sequence[str]) -> list[Evidence]:
    folder = REFERENCE_DATA.absolute() / "llmbar"
    replays = {name: {"kind": "replay", "path": str(folder / "verdicts" / f"{name}.jsonl")} for name in judges}
    return replayed(task="pairwise", datasets={"d": {"path": str(folder / "pairs.jsonl")}}, judges=replays)


def hanna() -> list[Evidence]:
    folder = REFERENCE_DATA.absolute() / "hanna"
    replays = {path.stem: {"kind": "replay", "path": str(path)} for path in sorted(folder.glob("verdicts/*.csv"))}
    dataset = {"path": str(folder / "items.csv")}
    return replayed(task="score", datasets={"d": dataset}, judges=replays, perturbations=["rubric_paraphrase"])


def found_in_first_tenth(judges: Sequence[Evidence], draws: int) -> float:
    """The mean share of the wrong labels. A wrong one is moved to the far end of the scale."""
    random, seen, found = np.random.default_rng(0), judges[0].seen, []
    opposite = seen.task.worst_case(seen.gold, np.full(len(seen), np.nan))
    for _ in range(draws):
        wrong = seen.mask_for(random.choice(len(seen), round(SHARE_WRONG * len(seen)), replace=False))
        gold = np.where(wrong, opposite, seen.gold)
        suspicion = doubts([replace(one, seen=replace(one.seen, gold=gold)) for one in judges]).suspicion
        found.append(wrong[np.argsort(-suspicion, kind="stable")[: len(seen) // 10]].sum() / wrong.sum())
    return float(np.mean(found))


def main() -> None:
    cases = {
        f"LLMBar: {', '.join(FOUR)}": llmbar(FOUR),
        "LLMBar: all eight, of which two are worse than chance": llmbar([*FOUR, *THE_REST]),
        "LLMBar: gpt4 alone": llmbar(["gpt4"]),
        "HANNA: all three": hanna(),
    }
    rows = ((name, f"{found_in_first_tenth(judges, 300):.0%}") for name, judges in cases.items())
    print_table(("Judges", "Wrong labels in the first tenth"), *rows)


if __name__ == "__main__":
    main()

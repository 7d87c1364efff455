"""Make driving scenes, and turn them into datasets of plans and pairs."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

from judgetests.driving import epdms
from judgetests.driving.scenes import navsim
from judgetests.driving.scenes.format import RULES_SECONDS, Plan, Scene, read_scenes, write_rows, write_scenes
from judgetests.driving.scenes.navsim_comparison import comparison
from judgetests.driving.scenes.pairs import Limits, hard_pairs, ranked_pairs
from judgetests.driving.scenes.timing import read_step
from judgetests.toolkit import DataError, count, missing_extra, positive, printable, some

_LIMITS = {
    "gap": "a hard pair's least difference in EP",
    "fast": "the least EP of its faster plan",
    "slow": "the most EP of the slower, in lane",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    generate, argoverse, attach, build, mine, results = parsers = [
        actions.add_parser(action.__name__[1:], help=action.__doc__, description=action.__doc__) for action in _ACTIONS
    ]
    for subparser, action in zip(parsers, _ACTIONS, strict=True):
        subparser.set_defaults(action=action)
    generate.add_argument("--count", type=positive(int), default=225, help="(default: 225)")
    generate.add_argument("--seed", type=int, default=0, help="(default: 0)")
    argoverse.add_argument("logs", nargs="+", type=Path, metavar="LOG", help="a log's folder")
    argoverse.add_argument("--every", type=positive(float), default=0.5, help="seconds between scenes (default: 0.5)")
    argoverse.add_argument("--vary", action="store_true", help="add 8 variations of the human's plan to each scene")
    attach.add_argument("scenes", type=Path, metavar="SCENES")
    attach.add_argument("tables", nargs="+", type=Path, metavar="TABLE", help="with scene, planner, poses and score")
    attach.add_argument("--frame", choices=("scene", "ego"), help="that of the poses, where it cannot be told")
    attach.add_argument(
        "--step", type=_step, metavar="SECONDS", help="between poses, where a row gives none (default: the scene's)"
    )
    for subparser in (generate, argoverse, attach):
        subparser.add_argument("--out", type=_jsonl, required=True, metavar="FILE.jsonl")
    for subparser in (build, mine):
        subparser.add_argument("scenes", type=Path, metavar="SCENES")
        subparser.add_argument("--out", type=Path, required=True, metavar="DIR")
        subparser.add_argument(
            "--unrated", type=float, metavar="SCORE", help="a score that stands for none, as Waymo's -1"
        )
        for name, meaning in _LIMITS.items():
            default = getattr(Limits(), name)
            subparser.add_argument(f"--{name}", type=float, default=default, help=f"{meaning} (default: {default})")
    build.add_argument(
        "--holdout", type=positive(float), metavar="SHARE", help="split by log or scene into train/ and test/"
    )
    for subparser in parsers:
        subparser.add_argument(
            "--overwrite", action="store_true", help="replace files that exist, and any labels in them"
        )
    results.add_argument("files", nargs="+", type=Path, metavar="CSV", help="each later one is compared with the first")
    results.add_argument("--out", type=_jsonl, metavar="FILE.jsonl", help="also write the rows as a dataset")


def run(arguments: argparse.Namespace) -> int:
    if arguments.action is not _navsim and not find_spec("shapely"):
        raise DataError(missing_extra("scenes need shapely", "driving"))
    arguments.action(arguments)
    return 0


def _generate(arguments: argparse.Namespace) -> None:
    """Write synthetic scenes in which context decides."""
    from judgetests.driving.scenes.generator import generate

    _save(list(generate(arguments.count, arguments.seed)), arguments)


def _argoverse(arguments: argparse.Namespace) -> None:
    """Import Argoverse 2 sensor logs."""
    from judgetests.driving.scenes.argoverse import import_log
    from judgetests.driving.scenes.variations import with_variations

    scenes = [scene for log in arguments.logs for scene in import_log(log.resolve(), every=arguments.every)]
    _save([*map(with_variations, scenes)] if arguments.vary else scenes, arguments)


def _attach(arguments: argparse.Namespace) -> None:
    """Add planners' plans, and people's scores of them, to scenes."""
    from judgetests.driving.scenes.attach import attached

    scenes = read_scenes(arguments.scenes)
    for table in arguments.tables:
        scenes, summary = attached(scenes, table, arguments.frame, arguments.step)
        print(printable(summary))
    _save(scenes, arguments)
    for planner, amount in sorted(Counter(plan.id for scene in scenes for plan in scene.plans).items()):
        if amount < len(scenes):
            print(printable(f"  '{planner}' has a plan in only {amount:,} of them"))


def _build(arguments: argparse.Namespace) -> None:
    """Score and draw every plan, into plans.jsonl, and pair the rated or ranked ones, into pairs.jsonl."""
    from judgetests.driving.scenes.datasets import DatasetWriter, split

    scenes, limits = _load_scenes(arguments), Limits(arguments.gap, arguments.fast, arguments.slow)
    rated = any(plan.score is not None for scene in scenes for plan in scene.plans)
    for name, part in (split(scenes, arguments.holdout) if arguments.holdout else {"": scenes}).items():
        folder = arguments.out / name
        writer = DatasetWriter(folder, by_camera=any(scene.has_rig for scene in scenes))
        plans_file, pairs_file = (_writable(folder / f"{kind}.jsonl", arguments) for kind in ("plans", "pairs"))
        plans = list(writer.plans(part, rated=rated))
        write_rows(plans, plans_file)
        pairs_file.unlink(missing_ok=True)
        if pairs := list(writer.pairs(part, partial(ranked_pairs, limits=limits))):
            write_rows(pairs, pairs_file)
        sizes = count(len(part), "scene"), count(len(plans), "plan"), count(len(pairs), "pair")
        print(f"{folder}: {', '.join(sizes)}; gold is {'the given score' if rated else 'the ideal'}")
        if pairs and not rated:
            print("  Ranks give only the pairs' gold. The plans' is computed from the rules, and is no one's rating.")
        if blank := sum(plan["gold"] is None for plan in plans):
            print(
                f"  {count(blank, 'plan has', 'plans have')} no gold. Fill it in, or give the dataset unlabelled: skip"
            )


def _mine(arguments: argparse.Namespace) -> None:
    """Find DriveCritic's hard pairs, into hard_pairs.jsonl. Gold is blank where the plans have no ranks."""
    from judgetests.driving.scenes.datasets import DatasetWriter

    path = _writable(arguments.out / "hard_pairs.jsonl", arguments)
    choose = partial(hard_pairs, limits=Limits(arguments.gap, arguments.fast, arguments.slow))
    scenes = _load_scenes(arguments)
    writer = DatasetWriter(arguments.out, "hard_", by_camera=any(scene.has_rig for scene in scenes))
    pairs = list(writer.pairs(scenes, choose))
    if not pairs:
        raise DataError(f"{arguments.scenes}: no two plans of a scene are within the limits of a hard pair")
    write_rows(pairs, path)
    kinds = ", ".join(f"{amount:,} {kind}" for kind, amount in Counter(pair["kind"] for pair in pairs).items())
    print(f"{path}: {kinds}; {sum(pair['gold'] is None for pair in pairs):,} to label")


def _navsim(arguments: argparse.Namespace) -> None:
    """Compare and summarise NAVSIM result CSVs."""
    files = {path: navsim.read_results(path) for path in arguments.files}
    first, *later = files
    for path in later:
        print(*comparison(files[first], files[path], (str(first), str(path))), sep="\n")
    for path, results in files.items():
        scenes = results.scenes.values()
        summaries = f"passed over as summaries: {some(results.summaries) or 'none'}"
        print(f"{path}: {count(len(scenes), 'scene')}, {len(results.invalid):,} invalid; {summaries}")
        for stage in sorted({scene.stage for scene in scenes}, key=str):
            mean = fmean(scene.score for scene in scenes if scene.stage == stage)
            print(f"  mean score{f' of stage {stage}' if stage else ''} {mean:.6f}")
        print(f"  {sum(epdms.is_long_tail(scene.subscores) for scene in scenes):,} long-tail")
        if stale := sum(abs(scene.score - scene.stated_score) > navsim.SAME_SCORE for scene in scenes):
            print(f"  {count(stale, 'row')} with a 'score' that does not follow from the sub-scores, which were used")
    if arguments.out:
        rows = (
            {"id": f"{token}.{n}", "scene": token, "log": scene.log or token, "planner": str(path)}
            | {"tail": "long_tail" if epdms.is_long_tail(scene.subscores) else "ordinary"}
            | {"candidate_subscores": scene.subscores}
            for n, (path, results) in enumerate(files.items())
            for token, scene in results.scenes.items()
        )
        write_rows(rows, _writable(arguments.out, arguments))


_ACTIONS = (_generate, _argoverse, _attach, _build, _mine, _navsim)


def _jsonl(name: str) -> Path:
    if not name.endswith(".jsonl"):
        raise argparse.ArgumentTypeError("the name must end in .jsonl")
    return Path(name)


def _step(written: str) -> float:
    try:
        return read_step(written)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _load_scenes(arguments: argparse.Namespace) -> list[Scene]:
    scenes = _without_placeholder_scores(read_scenes(arguments.scenes), arguments)
    if empty := [scene.id for scene in scenes if not scene.plans]:
        raise DataError(f"{arguments.scenes}: there are no plans in {some(empty, 3)}. `scenes attach` adds them.")
    if unruled := [scene for scene in scenes if scene.why_no_rules]:
        example = f"such as '{unruled[0].id}': {unruled[0].why_no_rules}"
        print(printable(f"The rules do not apply to {count(len(unruled), 'scene')}, {example}"))
    for line in _other_durations([scene for scene in scenes if not scene.why_no_rules]):
        print(printable(line))
    with_cameras = {scene.cameras is not None: scene.id for scene in scenes}
    if len(with_cameras) > 1:
        raise DataError(
            f"{arguments.scenes}: '{with_cameras[True]}' has cameras and '{with_cameras[False]}' has none. "
            "One dataset shows a judge the same things for every scene, so part them."
        )
    return _with_comparable_plans(scenes)


def _other_durations(scenes: Sequence[Scene]) -> Iterator[str]:
    """What becomes of the plans that do not last as long as the rules look ahead."""
    plans = [(scene, plan) for scene in scenes for plan in scene.plans]
    long = [(scene, plan) for scene, plan in plans if scene.is_long(plan)]
    short = [(scene, plan) for scene, plan in plans if scene.why_too_short(plan)]
    fates = {
        f"The rules score only the first {RULES_SECONDS:g} s of": long,
        f"The rules need {RULES_SECONDS:g} s, so they cannot score": short,
        "The human filter is off in the scenes of": [(scene, plan) for scene, plan in short if plan.id == scene.human],
    }
    for fate, affected in fates.items():
        if affected:
            scene, plan = affected[0]
            example = f"such as '{plan.id}' in '{scene.id}', which lasts {len(plan.poses) * scene.step:g} s"
            yield f"{fate} {count(len(affected), 'plan')}, {example}"


def _with_comparable_plans(scenes: Sequence[Scene]) -> list[Scene]:
    """EC needs a previous plan, and changes the score's divisor. So all of a scene's plans have it, or none does."""

    def is_mixed(scene: Scene) -> bool:
        scored = [plan for plan in scene.plans if not scene.why_too_short(plan)]
        return not scene.why_no_rules and len({plan.previous is None for plan in scored}) > 1

    def without_previous(scene: Scene) -> Scene:
        return scene.model_copy(update={"plans": [plan.model_copy(update={"previous": None}) for plan in scene.plans]})

    if mixed := [scene.id for scene in scenes if is_mixed(scene)]:
        which = f"{count(len(mixed), 'scene')}, such as '{mixed[0]}'"
        print(printable(f"EC is left out of {which}, where only some plans have a 'previous' one"))
    return [without_previous(scene) if is_mixed(scene) else scene for scene in scenes]


def _without_placeholder_scores(scenes: Sequence[Scene], arguments: argparse.Namespace) -> list[Scene]:
    scores = {plan.score for scene in scenes for plan in scene.plans if plan.score is not None}
    if arguments.unrated is None and {score for score in scores if score < 0} == {-1} and max(scores) > 1:
        raise DataError(
            f"{arguments.scenes}: the only score below 0 is -1, which Waymo gives to a plan that nobody rated. "
            "Give --unrated=-1 if it means that, or --unrated=nan if it is a rating."
        )

    def rated(plan: Plan) -> Plan:
        return plan.model_copy(update={"score": None}) if plan.score == arguments.unrated else plan

    return [scene.model_copy(update={"plans": [*map(rated, scene.plans)]}) for scene in scenes]


def _writable(path: Path, arguments: argparse.Namespace) -> Path:
    if path.exists() and not arguments.overwrite:
        raise DataError(f"{path} exists, and may hold your edits. Give another --out, or --overwrite.")
    return path


def _save(scenes: Sequence[Scene], arguments: argparse.Namespace) -> None:
    path = _writable(arguments.out, arguments)
    write_scenes(scenes, path)
    print(f"{path}: {count(len(scenes), 'scene')}")

"""The content of results.json. Records are plain data, so they also cross from xdist workers."""

import math
import re
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, computed_field

from judgetests.base.grouping import grouped
from judgetests.base.hashing import digest
from judgetests.base.wording import has_moved, one_line
from judgetests.evidence.expense import Expense
from judgetests.evidence.work import Work
from judgetests.gate.outcome import Accepted, Movers, Note, Result
from judgetests.results.unfinished import FORMAT
from judgetests.stats.alt_test import DEFAULT_EPSILON
from judgetests.suite.detect import SUFFIXES, SUITES_FOLDER

GUARD = "guard"
"""The name of the test that fails if a judge with no regression test is removed, or has its checks weakened."""
_PER_ITEM_FIELDS = ("observations", "sealed_observations", "slices", "rivalries", "baseline", "repeats", "states")

Status = Literal["passed", "failed", "error", "xfailed", "skipped"]
Number = Annotated[float | None, BeforeValidator(lambda v: None if v is None or math.isnan(v) else v)]
Interval = Annotated[
    tuple[float, float] | None, BeforeValidator(lambda v: None if v is None or math.isnan(v[0]) else v)
]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, validate_by_name=True, serialize_by_alias=True)


class Place(Record):
    """The suite, judge, dataset and criterion that a record belongs to."""

    suite: str
    file: str
    judge: str | None = None
    dataset: str | None = None
    criterion: str | None = None

    @property
    def evaluation_id(self) -> tuple[str | None, ...]:
        return self.file, self.judge, self.dataset, self.criterion

    @property
    def evaluation_name(self) -> str:
        """The part of a test's name that stands in brackets."""
        return "-".join(filter(None, [self.judge, self.dataset, self.criterion]))

    @property
    def label(self) -> str:
        """The suite's name, with the folders that tell it from another of that name."""
        is_a_file = PurePosixPath(self.file).suffix in SUFFIXES
        return self.file.removeprefix(f"{SUITES_FOLDER}/").removesuffix(".yaml") if is_a_file else self.suite

    @property
    def title(self) -> str:
        return f"{self.label} [{self.evaluation_name}]" if self.judge else self.file

    @property
    def section_id(self) -> str:
        """The id of its section in index.html. A hash is added if another place could have the same id."""
        names = "-".join(filter(None, [self.suite, *self.evaluation_id[1:]]))
        readable = re.sub(r"[^\w.+-]", "_", names)
        is_plain = (
            self.judge
            and self.file == f"{SUITES_FOLDER}/{self.suite}.yaml"
            and readable == names
            and "-" not in f"{self.suite}{self.dataset}{self.criterion}"
        )
        return readable if is_plain else f"{readable}-{digest(self.evaluation_id)[:6]}"


class Row(Place):
    """One measurement of a metric."""

    metric: str
    slice: str | None = None
    perturbation: str | None = None
    estimate: str = "anchor"
    class_: str | None = Field(None, alias="class")
    part: str | None = None
    """`open` or `sealed`, if it is of that part of the items alone."""
    value: Number = None
    ci: Interval = None
    n: int = 0
    status: Status | None = None
    reason: str | None = None
    valid_only: Number = None

    @property
    def key(self) -> tuple[object, ...]:
        return *self.evaluation_id, self.metric, self.slice, self.perturbation, self.estimate, self.class_, self.part


class ChangeRecord(Record):
    """How one metric changed since the baseline."""

    name: str
    old: Number
    new: Number
    ci: Interval
    p: float
    worse: bool
    detectable: Number
    drop: Number = None
    """How much worse it got, in whichever direction that is."""
    readings: tuple[int, int] = (1, 1)
    """How many readings of each item `old` and `new` are means over."""
    movers: Movers = Movers()
    worst_slices: tuple[str, str] | None = None
    is_calibrated: bool = False
    ci_level: float = 0.95

    @property
    def has_moved(self) -> bool:
        return self.worse or has_moved(self.old, self.new)


class CheckRecord(Place):
    """The result of one test."""

    test: str
    line: int
    status: Status = "error"
    outcome: Result | None = None
    """What the check found, before `xfail` or pytest changed its status. It is None if an error prevented that."""
    message: str = ""
    lines: list[str] = Field(default_factory=list)
    """The outcome in words: a headline, and then details. The message is made of these."""
    limits: str | None = None
    is_on_the_interval: bool = False
    """Whether its limits hold for the ends of the interval, as with `bound`."""
    min: float | None = None
    max: float | None = None
    row: Row | None = None
    """The measurement that decided a threshold."""
    open_row: Row | None = None
    """The same measurement on the open items, if `row` is of the sealed ones."""
    also_missed: list[Row] = Field(default_factory=list)
    """The other classes or slices that do not meet the threshold. `row` is the worst."""
    against: list[str] = Field(default_factory=list)
    """The ids of the items that count against a missed `must_pass`, or against a missed limit on a share."""
    counted: int | None = None
    """The number of items that such a share is taken over."""
    changes: list[ChangeRecord] = Field(default_factory=list)
    notes: list[Note] = Field(default_factory=list)
    """What a passing test has to say."""
    accepted: list[Accepted] = Field(default_factory=list)
    """What was weakened since the base, with the reason given."""
    causes: list[str] = Field(default_factory=list)
    """Each change to the checks or the data that made it fail, in words."""
    advice: str = ""
    command: str | None = None
    """The command that fixes the failure. The message ends with the advice and then this."""
    proves_nothing: bool = False
    """Whether it passed for a judge that is constant or declared to be bad, and does not show that the judge works."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def note(self) -> str | None:
        """The notes as one text, for scripts that read results.json."""
        return "\n  ".join(one_line(line) for note in self.notes for line in (note.text, *note.details)) or None

    @property
    def name(self) -> str:
        return self.test.partition("[")[0]

    @property
    def is_red(self) -> bool:
        return self.status in ("failed", "error")

    @property
    def got_worse(self) -> bool:
        return any(change.worse for change in self.changes)

    @property
    def headline(self) -> str:
        return self.lines[0] if self.lines else self.message.partition("\n")[0] or self.status


class Exchange(Record):
    """One prompt and the judge's reply to it, as the page shows them."""

    perturbation: str
    side: str | None
    prompt: str
    reply: str
    verdict: str
    """The verdict in the labels that the judge was shown, or why there is none."""
    probabilities: str
    thinking: str = ""


class ItemRecord(Record):
    id: str
    fingerprint: str = ""
    """A hash of the item's content."""
    frames: list[tuple[str, str]]
    """Each frame's caption, and its key in the results' `pictures`."""
    frame_sources: list[str] = Field(default_factory=list)
    """Each frame's column or camera."""
    are_frames_withheld: bool = False
    """Whether the judge is set to see none of them."""
    fields: list[tuple[str, str | list[tuple[str, str]]]]
    """The columns that the judge is sent, or all if it has no prompt. A chat is each speaker with their words."""
    sides: Mapping[str, str] = Field(default_factory=dict)
    """The candidate, a or b, of each column that belongs to one."""
    saved_labels: Mapping[str, str] = Field(default_factory=dict)
    """What a correction is saved as, where that is not the label itself."""
    notes: list[tuple[str, str | list[tuple[str, str]]]]
    exchanges: list[Exchange]
    rationale: str | None = None
    is_cut: bool = False
    """Whether the middle of a very long text is left out."""


class Routed(Record):
    """A held-out item under today's calibrator."""

    score: Number
    interval: Interval
    sd: Number
    route: str


class ImageUse(Record):
    """Whether the judge does better with an item's own pictures than without them."""

    sentence: str
    is_shown_to_look: bool


class EvaluationRecord(Place, Work):
    task: str
    items: int
    labelled_by: str | None
    identity: dict[str, Any]
    environment: dict[str, Any]
    seed: int
    readings: dict[str, int]
    """How many readings were taken under each perturbation."""
    invalid: dict[str, int]
    majority_rate: Number = None
    rater_alpha: Number = None
    alt_test_epsilon: float = DEFAULT_EPSILON
    findings: list[str]
    cautions: list[str]
    image_use: ImageUse | None = None
    not_applicable: list[str]
    """Perturbations that could not change this judge's prompt, and were left out."""
    estimates: list[Row]
    gated: list[str]
    scale: dict[str, Any]
    observations: list[Any]
    """Each open item's readings, as in a baseline. No other field tells of a single sealed item."""
    sealed_observations: list[Any] = Field(default_factory=list)
    """The same for the sealed items, under names that do not tell which they are."""
    failing: str | None = None
    """Which verdicts count as failing, in words."""
    description: str | None = None
    """The criterion's description, or else the suite's."""
    per_item: Expense = Field(default_factory=Expense)
    """What an item costs with the judge as deployed. One call serves all criteria, so each records the whole cost."""
    hashes: dict[str, str] = Field(default_factory=dict)
    slices: dict[str, list[str]] = Field(default_factory=dict)
    """Each item's value in each slice column."""
    rivalries: list[str] = Field(default_factory=list)
    """If items compete as answers to one scene or prompt, this has a hash of that scene or prompt for each item."""
    baseline: dict[str, list[float | None]] = Field(default_factory=dict)
    """The baseline's verdict in each deployed order, by item id."""
    repeats: dict[str, list[list[float | None]]] = Field(default_factory=dict)
    """The baseline's readings and then today's, by item id, for the items whose readings differ."""
    excludes_invalid: bool = False
    changed: list[str] = Field(default_factory=list)
    """The judge's settings and libraries that are not the baseline's."""
    accepted: list[Mapping[str, Any]] = Field(default_factory=list)
    """The drops that were let into the baseline, each with its reason."""
    states: dict[str, list[Any]] = Field(default_factory=dict)
    """Each item's error, and the positions of those that are wrong, newly wrong and so on."""
    routed: dict[str, Routed] = Field(default_factory=dict)
    routed_as_recorded: dict[str, Routed] = Field(default_factory=dict)
    """The same under the baseline's calibrator. It is empty if that gives the same intervals as today's."""
    coverage_target: float | None = None
    details: list[ItemRecord] = Field(default_factory=list)
    pictures: dict[str, str] = Field(default_factory=dict)
    """`gather` moves these and `rows` up into the results, where judges share them."""
    rows: list[Row] = Field(default_factory=list)

    def as_json(self, without: Collection[str] = ()) -> dict[str, Any]:
        """The record as JSON holds it. The fields with an entry for each item are plain already, and are not copied."""
        dumped = self.model_dump(mode="json", exclude={*_PER_ITEM_FIELDS, *without})
        names = (name for name in type(self).model_fields if name not in without)
        return {name: getattr(self, name) if name in _PER_ITEM_FIELDS else dumped[name] for name in names}


class RunPlan(Record):
    """What a full run would cover."""

    tests: dict[str, list[str]] = Field(default_factory=lambda: {"every suite": list[str]()})
    """The names of the tests, by suite file. The list is empty for a file that was not collected."""
    contents: dict[str, str] = Field(default_factory=dict)
    """A hash of each suite file."""
    unused_baselines: list[str] = Field(default_factory=list)
    base: str | None = None
    """The base commit, whose suites and baselines were checked too."""
    limit: int | None = None
    """If the run was a quick look, how many items of each dataset it took."""


class NextStep(Record):
    advice: str
    command: str | None = None


class Results(Record):
    format: int = FORMAT
    verdict: Literal["passed", "failed"] | None
    """It is None after a partial run."""
    partial: bool
    not_run: list[str]
    other_failures: list[str]
    """Tests outside the suites, and crashes."""
    unused_baselines: list[str]
    plan: RunPlan = Field(default_factory=RunPlan)
    outages: dict[str, str] = Field(default_factory=dict)
    """Each server that was given up on, and why."""
    results: list[Row]
    checks: list[CheckRecord]
    evaluations: list[EvaluationRecord] = Field(alias="cells")
    pictures: dict[str, str] = Field(default_factory=dict)
    """Thumbnails, as data URLs."""
    finished: str | None = None
    version: str | None = None
    commit: str | None = None
    """If tracked files had changes, "-dirty-" and a hash of those changes follow the commit's hash."""
    unfinished_since: str | None = None
    """When the run started. Only the placeholder that is written until the run ends has this."""
    nothing_proved: bool = False
    """Whether a full run, or a quick look that skipped some checks, fails because no check of quality passed."""
    next_step: NextStep | None = None
    """After a partial run of pytest, how to get a verdict."""

    def rows_by_evaluation(self) -> Mapping[object, list[Row]]:
        return grouped(self.results, lambda row: row.evaluation_id)

    @property
    def passed(self) -> bool:
        """Whether pytest would exit with 0. A partial run can pass, though it gives no verdict on the merge."""
        has_a_gap = not self.plan.limit and any(check.status == "skipped" for check in self.checks)
        is_red = any(check.is_red for check in self.checks) or self.verdict == "failed"
        return not (is_red or has_a_gap or self.other_failures or self.nothing_proved)

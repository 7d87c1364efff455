import textwrap

import pytest

from judgetests.base.errors import SuiteError
from judgetests.run.registry import Registry
from judgetests.suite.detect import is_suite
from judgetests.suite.load import load_suite

SUITE = """\
task: score
datasets:
  d: {path: items.jsonl}
judges:
  j:
    kind: replay
    path: verdicts.jsonl
thresholds:
  kappa: {min: 0.6}
"""


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(text, encoding="utf-8"):
        (tmp_path / "s.yaml").write_text(text, encoding=encoding)
        return tmp_path / "s.yaml"

    return save


def in_judge(line):
    return "    kind: replay\n", f"    kind: replay\n    {line}\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("thresholds", "treshold"), "s.yaml:8: treshold: unknown key 'treshold'. Did you mean 'thresholds'?"),
        (("judges", "judge"), "s.yaml:4: judge: unknown key 'judge'. Did you mean 'judges'?"),
        (("kappa", "kapa"), "s.yaml:9: thresholds.kapa: unknown score metric 'kapa'. Did you mean 'kappa'?"),
        (("kappa", "rr"), "unknown score metric 'rr'"),
        (("min", "mni"), "s.yaml:9: thresholds.kappa.mni: unknown key 'mni'. Did you mean 'min'?"),
        (("replay", "reply"), "s.yaml:6: judges.j.kind: unknown kind 'reply'. Did you mean 'replay'?"),
        (("    path: v", "    pth: v"), "s.yaml:7: judges.j.pth: unknown key 'pth'. Did you mean 'path'?"),
        (("    path: verdicts.jsonl\n", ""), "s.yaml:5: judges.j.path: this key is required"),
        (("0.6}\n", "0.6}\n  kappa: {min: 0}\n"), "s.yaml:10: duplicate key 'kappa', first given on line 9"),
        (("{min: 0.6}", "0.6"), "s.yaml:9: thresholds.kappa: expected keys and values such as {min: 0.6}, not 0.6"),
        (("{min: 0.6}", "{}"), "a threshold needs min or max"),
        (("0.6", "nan"), "finite number"),
        (("0.6", "0.6, max: 0.5"), "min 0.6 is above max 0.5"),
        (("0.6", "0.6, worst_slice: true"), "the dataset 'd' declares no slices"),
        (("{min: 0.6}", "[{min: 0.6}, {min: 0.7}]"), "a second threshold on kappa"),
        (("thresholds:\n  kappa: {min: 0.6}\n", ""), "s.yaml:5: judges.j: no checks apply to this judge"),
        (("{path: items.jsonl}", "{path: items.jsonl"), "s.yaml:4: not valid YAML"),
        (("items.jsonl", "'${UNSET_NAME}/x'"), "s.yaml:3: datasets.d.path: the environment variable UNSET_NAME is not"),
        (("score\n", "score\nscale: {min: 0, max: 1}\n"), "kappa needs a scale of labels"),
        (("score\n", "score\nscale: [1]\n"), "two or more different labels"),
        (("score\n", "score\nfail_at_most: 4\n"), "s.yaml:2: fail_at_most: fail_at_most (4) must be below"),
        (("score\n", "score\nperturbations: [position_flip]\n"), "unknown score perturbation 'position_flip'"),
        (("score\n", "pairwise\ncalibration:\n"), "s.yaml:2: calibration: only scores can be calibrated"),
        (in_judge("labels: {yes: 6}"), "s.yaml:7: judges.j.labels.yes: '6' is not on the scale (1 to 5)"),
        (in_judge("pattern: '('"), "s.yaml:7: judges.j.pattern: not a regular expression"),
        (in_judge("prompt: '{{ x'"), "s.yaml:7: judges.j.prompt: line 1 of the template"),
        (in_judge("prompt: absent.j2"), "absent.j2: cannot be read"),
        (in_judge("prompt: {{ x }}"), "Put quotes round a template"),
        (in_judge("xfail: [mae]"), "s.yaml:7: judges.j.xfail.0: unknown check 'mae'"),
        (in_judge("datasets: [e]"), "unknown dataset 'e'"),
        (("score\n", "score\ndescription: " + "[" * 500 + "]" * 500 + "\n"), "nested more than 32 levels"),
        (("score\n", "score\ndescription: &a [*a]\n"), "aliases expand past"),
    ],
)
def test_a_broken_suite_is_still_a_suite_and_says_where(save, change, message):
    path = save(SUITE.replace(*change))
    assert is_suite(path)
    with pytest.raises(SuiteError) as raised:
        load_suite(path, Registry())
    assert message in str(raised.value)


def test_an_alias_bomb_is_refused(save):
    levels = "".join(f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]\n" for n in range(1, 12))
    with pytest.raises(SuiteError, match="aliases expand past"):
        load_suite(save(SUITE + "l0: &l0 x\n" + levels), Registry())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_yaml_means_what_the_user_meant(save, encoding):
    text = SUITE.replace("0.6", "1e-3").replace(*in_judge("labels: {no: 1, yes: 5, True: 5, très: 4}"))
    path = save(text.replace("\n", "\r\n"), encoding)
    assert is_suite(path)
    (cell,) = load_suite(path, Registry())
    assert cell.criterion.labels == {"no": 1, "yes": 5, "True": 5, "très": 4}
    assert cell.thresholds[0].threshold.min == 0.001


def test_a_judge_overrides_thresholds_and_can_extend_another(save):
    second = "  k: {<<: *j, thresholds: {kappa: {min: 0.3}, invalid_rate: {max: 0.2}}}\nthresholds:"
    cells = load_suite(save(SUITE.replace("  j:", "  j: &j").replace("thresholds:", second)), Registry())
    assert [[(c.name, c.threshold.min, c.threshold.max) for c in cell.thresholds] for cell in cells] == [
        [("kappa", 0.6, None), ("invalid_rate", None, 0.05)],
        [("kappa", 0.3, None), ("invalid_rate", None, 0.2)],
    ]


def test_paths_are_relative_to_the_suite_and_expand_variables(save, tmp_path, monkeypatch):
    path = save(SUITE.replace("items.jsonl", "'${FOLDER}/${UNSET_NAME:-x}.csv'"))
    monkeypatch.setenv("FOLDER", "data")
    monkeypatch.chdir("/")
    assert load_suite(path, Registry())[0].dataset.path == tmp_path / "data" / "x.csv"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "on: push\njobs:\n  judges:\n    steps: []\n",
        "task: hellaswag\ndatasets: [a]\nthresholds: {loss: 1}\n",
        "criteria:\n  - correct\n",
        "judges: [{name: first, kind: senior}]\n",
        "task: score\nlr: 0.1\n",
        "# task: score\n# judges: {}\n",
        "{{ not yaml",
    ],
)
def test_other_yaml_is_left_alone(save, text):
    assert not is_suite(save(text))


@pytest.mark.parametrize(
    "text",
    [
        SUITE.replace("\n", "\r"),
        "suite:\n" + textwrap.indent(SUITE, "  "),
        '{"task": "score", "judges": {}}',
        " task: scor\n judges:\n",
    ],
)
def test_another_style_is_a_suite(save, text):
    assert is_suite(save(text))


@pytest.mark.parametrize(("text", "expected"), [("", True), ("task: pairwise", True), ("criteria: [a]", False)])
def test_among_suites_a_fragment_is_a_broken_suite(tmp_path, text, expected):
    (tmp_path / "suites").mkdir()
    (tmp_path / "suites/a.yaml").write_text(text)
    assert is_suite(tmp_path / "suites/a.yaml") == expected

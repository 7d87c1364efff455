"""A column that the prompt shows must hold something on some row."""

import pytest

from tests.project import ITEMS, PAIRS, output


def run_with(project, cells, *flags, dataset=None, **judge):
    project.rows("items.jsonl", [item | cells(n) for n, item in enumerate(ITEMS)])
    project.suite(judge=judge, dataset=dataset)
    return project.run(*flags)


@pytest.mark.parametrize(
    ("judge", "cell", "named"),
    [
        ({"prompt": "{{ id }} {{ context }}"}, "", "context"),
        ({"prompt": "{{ id }} {{ Context | trim }}"}, " ", "context"),
        ({"prompt": "{{ id }} {{ context.strip() }}"}, "", "context"),
        ({"prompt": "{{ id }}", "system": "{{ context }}"}, None, "context"),
        ({"messages": [{"role": "user", "content": "{{ id }} {{ context }}"}]}, "", "context"),
        ({"prompt": "{{ id }}{% for one in context %}{{ one }}{% endfor %}"}, [], "context"),
        ({"prompt": "{{ id }} {{ context | join }}"}, "[]", "context"),
        ({"prompt": "{{ id }} {{ context.text }}"}, {"text": "", "source": "web"}, "context.text"),
        ({"prompt": "{% set context = context | trim %}{{ id }} {{ context }}"}, "", "context"),
        (
            {"prompt": "{{ id }}{% for d in context %}{{ d.text }}{% endfor %}"},
            [{"text": "", "n": 1}],
            "context.*.text",
        ),
        ({"prompt": "{% if id %}{{ id }} {{ context }}{% endif %}"}, "", "context"),
    ],
)
def test_it_is_an_error_before_the_judge_is_asked(project, judge, cell, named):
    result = run_with(project, lambda n: {"context": cell}, **judge)
    result.assert_outcomes(errors=2)
    assert f"shows the column '{named}', which is blank on every row" in output(result)
    assert project.take_calls() == []


@pytest.mark.parametrize(
    "prompt",
    [
        "{% if context %}{{ context }}{% endif %}",
        "{% if context | trim != '' %}{{ context }}{% endif %}",
        "{{ context or 'none' }}",
        "{{ context | default('none', true) }}",
        "{{ context if context else 'none' }}",
        "{% for one in context %}{{ one }}{% else %}none{% endfor %}",
        "{% set context = 'fixed' %}{{ context }}",
        "{% set short = context | trim %}{% if short %}{{ short }}{% endif %}",
        "{% macro show(text) %}{% if text %}{{ text }}{% endif %}{% endmacro %}{{ show(context) }}",
        "{% if kind == 'with context' %}{{ context }}{% endif %}",
        "",
    ],
)
def test_unless_the_template_tests_for_it(project, prompt):
    assert run_with(project, lambda n: {"context": ""}, prompt="{{ id }}" + prompt).ret == 0


@pytest.mark.parametrize("flags", [(), ("--judge-limit=10",)])
@pytest.mark.parametrize("row", [0, 7, 19])
def test_one_row_with_a_value_is_enough_even_if_a_quick_look_misses_it(project, row, flags):
    result = run_with(project, lambda n: {"context": 0 if n == row else ""}, *flags, prompt="{{ id }} {{ context }}")
    assert "blank on every row" not in output(result)
    assert project.take_calls()


def test_the_default_prompt_names_the_files_own_column(project):
    columns = {"columns": {"candidate": "reply"}}
    result = run_with(project, lambda n: {"question": f"Why {n}?", "reply": ""}, dataset=columns, prompt="default")
    assert "shows the column 'reply', which is blank on every row" in output(result)


def test_a_functions_argument(project):
    result = run_with(project, lambda n: {"context": ""}, args=["guess", "context"])
    assert "its 'args' give it the column 'context', which is blank on every row" in output(result)


@pytest.mark.parametrize("keys", [{}, {"criteria": {"better": {"gold": "gold"}}}])
def test_one_candidate_of_every_pair(project, keys):
    project.pairwise_suite(judge={"prompt": "default"}, **keys)
    project.rows("items.jsonl", [pair | {"b": ""} for pair in PAIRS])
    assert "shows the column 'b'" in output(project.run())

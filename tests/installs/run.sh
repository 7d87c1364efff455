#!/usr/bin/env bash
# Installs the package from a git URL, with no pins and no dev extra, at one end of what pyproject.toml declares, and
# tests that install. Usage: run.sh lowest|newest [pytest's arguments]
set -euo pipefail
cd "$(dirname "$0")/../.."
export JUDGETESTS_INSTALL=$1
shift
unset PYTHONPATH PYTHONDONTWRITEBYTECODE

families=tests/judges/local/test_shared_prefixes.py::test_probabilities_are_exact_for_any_budget_and_order
pythons=$(sed -n 's/.*"Programming Language :: Python :: \(3\.[0-9]*\)".*/\1/p' pyproject.toml | sort -V)
case $JUDGETESTS_INSTALL in
  lowest)
    python=$(head -n 1 <<<"$pythons")
    # Only what is named directly is lowered, so the package's own requirements are named too.
    resolution=(--resolution lowest-direct --requirements pyproject.toml --extra local --extra video --extra driving)
    # On that transformers, SmolVLM needs torchvision, as docs/local-models.md says.
    set -- --deselect "${families}[idefics3]" "$@"
    ;;
  newest)
    python=$(tail -n 1 <<<"$pythons")
    resolution=(--resolution highest)
    ;;
  *) echo "expected lowest or newest, not '$JUDGETESTS_INSTALL'" >&2 && exit 2 ;;
esac

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A repository of its own, so that uncommitted changes are tested too.
git init --quiet "$work/source"
git --git-dir "$work/source/.git" --work-tree . add --all
cd "$work/source"
git -c user.name=test -c user.email=test@example.invalid commit --quiet --no-gpg-sign --no-verify --message Copy
git checkout --quiet -- . ':!judgetests' # So the tests can import only the installed package.

micromamba create --quiet --yes --prefix "$work/tools" --channel conda-forge "python=$python" uv
uv=$work/tools/bin/uv
export VIRTUAL_ENV=$work/environment
"$uv" venv --quiet --no-project --python "$work/tools/bin/python" "$VIRTUAL_ENV"
"$uv" pip install --quiet "${resolution[@]}" "judgetests[local,video,driving] @ git+file://$work/source"
"$uv" pip install --quiet hypothesis openpyxl # For the tests themselves.
"$uv" pip freeze --quiet | xargs

"$VIRTUAL_ENV/bin/pytest" --basetemp "$work/tests" "$@" \
  tests/installs/environment.py \
  tests/installs/test_end_to_end.py \
  tests/data/test_{text_and_cells,parquet_times,parquet_threads,video}.py \
  tests/suite/test_suite_files.py::test_yaml_means_what_the_user_meant \
  tests/judges/endpoint/test_providers.py::test_messages_are_sent_turn_by_turn \
  tests/base/test_running_loop.py \
  tests/judges/local/test_{attention,adapters}.py \
  "$families"

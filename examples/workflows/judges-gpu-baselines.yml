# Updates a branch's baselines on the runner that gates them, since another device gives slightly different verdicts.
# Copy to .github/workflows/ beside judges-gpu.yml, and start it by hand on the pull request's branch.
#
# Set the secret JUDGE_PUSH_TOKEN to a token that may write this repository's contents. A push with it starts the gate on the
# new commit. A push with the workflow's own token starts nothing, and a rerun of the gate would test the old commit.
name: Update judge baselines

on:
  workflow_dispatch:
    inputs:
      accept_regression:
        description: If the results got worse or a check was loosened on purpose, say why.
        required: false
      accept_all:
        description: Tick this if the gate's command has --judge-accept-all.
        type: boolean

permissions:
  contents: read

jobs:
  update-baselines:
    runs-on: ${{ vars.JUDGE_RUNNER }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          token: ${{ secrets.JUDGE_PUSH_TOKEN }}
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - name: Keep models and verdicts between runs
        run: |
          echo "HF_HOME=$RUNNER_TOOL_CACHE/huggingface" >> "$GITHUB_ENV"
          echo "PYTEST_ADDOPTS=--judge-store=$RUNNER_TOOL_CACHE/judgetests" >> "$GITHUB_ENV"
      - name: Update the baselines
        env:
          REASON: ${{ inputs.accept_regression }}
          ACCEPT_ALL: ${{ inputs.accept_all && '--judge-accept-all' || '' }}
          TARGET: ${{ github.event.repository.default_branch }}
        run: |
          base=$(git merge-base HEAD "origin/$TARGET")
          pytest suites/ --judge-base="$base" --judge-update-baseline ${ACCEPT_ALL:+"$ACCEPT_ALL"} \
            ${REASON:+--judge-accept-regression "$REASON"}
      - name: Push them to this branch
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git add suites/
          git diff --cached --quiet || git commit -m "Update judge baselines"
          git push
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: judge-report
          path: reports/

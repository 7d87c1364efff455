# Copy to .github/workflows/, and set the repository variable JUDGE_RUNNER to your GPU runner's label.
# Make `gate` the required check. judges-gpu-baselines.yml updates the baselines on the same runner.
name: Judges on a GPU

on:
  pull_request:

permissions:
  contents: read

jobs:
  suites:
    # A fork's code must not run on your own machine.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ${{ vars.JUDGE_RUNNER }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The gate reads the suites and baselines of the pull request's merge base.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      # The runner's own disk is the cache: large models do not fit in GitHub's.
      - name: Keep models and verdicts between runs
        run: |
          echo "HF_HOME=$RUNNER_TOOL_CACHE/huggingface" >> "$GITHUB_ENV"
          echo "PYTEST_ADDOPTS=--judge-store=$RUNNER_TOOL_CACHE/judgetests" >> "$GITHUB_ENV"
      - run: pytest suites/ --junitxml=reports/junit.xml
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: judge-report
          path: reports/

  # GitHub counts a skipped job as a success, so this one always runs, and passes only if the suites did.
  gate:
    needs: suites
    if: always()
    runs-on: ubuntu-latest
    steps:
      - name: Require that the suites ran and passed
        env:
          RESULT: ${{ needs.suites.result }}
        run: |
          echo "The suites' result: $RESULT. To test a fork, review its code and push it to a branch of this repository."
          test "$RESULT" = success

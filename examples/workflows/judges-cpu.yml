# Copy to .github/workflows/. requirements.txt installs judgetests, with its `local` extra if a judge needs it.
name: Judges

on:
  pull_request:
  push:
    branches: [main] # Fills the caches that pull requests start from.

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The gate reads the suites and baselines of the pull request's merge base.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - run: pip install -r requirements.txt

      - name: Restore models
        uses: actions/cache/restore@v4
        with:
          path: ~/.cache/huggingface
          key: judge-models-${{ hashFiles('suites/**/*.yaml', 'suites/**/*.yml') }}
          restore-keys: judge-models-
        id: models

      # A cache is never overwritten, so each run saves its verdicts under a new key and restores the newest.
      - name: Restore verdicts
        uses: actions/cache/restore@v4
        with:
          path: .judgetests
          key: judge-verdicts-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: judge-verdicts-
        id: verdicts

      - run: pytest suites/ --junitxml=reports/junit.xml
      - run: judgetests audit suites/

      # The verdicts of a red or cancelled run are worth keeping too.
      - name: Save verdicts
        if: ${{ always() && steps.verdicts.outcome == 'success' }}
        uses: actions/cache/save@v4
        with:
          path: .judgetests
          key: ${{ steps.verdicts.outputs.cache-primary-key }}

      - name: Save models
        if: ${{ !cancelled() && steps.models.outcome == 'success' && steps.models.outputs.cache-hit != 'true' }}
        uses: actions/cache/save@v4
        with:
          path: ~/.cache/huggingface
          key: ${{ steps.models.outputs.cache-primary-key }}

      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: judge-report
          path: reports/

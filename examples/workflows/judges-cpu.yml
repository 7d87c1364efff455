# Copy to .github/workflows/. requirements.txt installs judgetests, with its `local` extra if a judge needs it.
# Make `gate` the required check.
name: Judges

on:
  pull_request:
  merge_group: # A merge queue waits for `gate` too.
  push:
    branches: [main] # Fills the caches that pull requests start from.

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    outputs:
      report: ${{ steps.report.outputs.artifact-id }}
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
        id: report
        if: ${{ !cancelled() }}
        with:
          name: judge-report
          path: reports/

  # These two jobs keep one comment on the pull request up to date. Only they may write, and they run none of its code.
  # A fork's token is read-only, so there they are skipped, and the summary is on the run's page alone.
  # They are skipped in a merge queue too, where the event has no pull request.
  withdraw-comment:
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    env:
      RESULT: running
    steps:
      - &comment
        name: Update the comment
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
        run: |
          trap 'echo "::warning::The comment on the pull request could not be updated."; exit 0' ERR
          export MARKER="<!-- judgetests: $GITHUB_WORKFLOW -->"
          api="repos/$GITHUB_REPOSITORY"

          # A run that ends late must not overwrite the comment of a newer commit.
          newest=$(gh api "$api/pulls/$NUMBER" --jq .head.sha)
          if [ "$newest" != "$COMMIT" ]; then exit 0; fi

          summary=reports/summary.md
          {
            echo "$MARKER"
            if [ "$RESULT" = running ]; then
              printf '## ⏳ judgetests: No verdict yet\n\nThe suites are running.\n'
            elif [ -s $summary ] && [[ "$RESULT" = success || "$(head -n 1 $summary)" != *"May merge"* ]]; then
              cat $summary
            else
              printf '## ⚠️ judgetests: No verdict\n\nThe result of the job is "%s". Its log says why.\n' "$RESULT"
            fi
            printf '\nFor %s. [The run](%s) has the log and the full report.\n' \
              "$COMMIT" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          } > comment.md

          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id'
          ids=$(gh api --paginate "$api/issues/$NUMBER/comments?per_page=100" --jq "$ours")
          for id in $ids; do
            gh api --silent --method PATCH "$api/issues/comments/$id" --field body=@comment.md
          done
          if [ -z "$ids" ] && [ "$RESULT" != running ]; then
            gh api --silent --method POST "$api/issues/$NUMBER/comments" --field body=@comment.md
          fi

  comment:
    needs: [gate, withdraw-comment]
    if: always() && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    env:
      RESULT: ${{ needs.gate.result }}
    steps:
      # By its id, since the name could find the report of an earlier attempt.
      - uses: actions/download-artifact@v5
        if: needs.gate.outputs.report
        continue-on-error: true
        with:
          artifact-ids: ${{ needs.gate.outputs.report }}
          path: reports
      - *comment

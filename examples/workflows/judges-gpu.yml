# Copy to .github/workflows/, and set the repository variable JUDGE_RUNNER to your GPU runner's label.
# Make `gate` the required check. judges-gpu-baselines.yml updates the baselines on the same runner.
name: Judges on a GPU

on:
  pull_request:
  merge_group: # A merge queue waits for `gate` too.

permissions:
  contents: read

jobs:
  suites:
    # This keeps a fork's code off your machine only while the fork leaves this file alone: its pull request runs its own
    # copy of the workflow. Protect the runner in GitHub's settings. Whatever enters the merge queue runs here, even a fork.
    if: github.event_name == 'merge_group' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ${{ vars.JUDGE_RUNNER }}
    timeout-minutes: 120
    outputs:
      report: ${{ steps.report.outputs.artifact-id }}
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
        id: report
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
    needs: [suites, withdraw-comment]
    if: always() && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    env:
      RESULT: ${{ needs.suites.result }}
    steps:
      # By its id, since the name could find the report of an earlier attempt.
      - uses: actions/download-artifact@v5
        if: needs.suites.outputs.report
        continue-on-error: true
        with:
          artifact-ids: ${{ needs.suites.outputs.report }}
          path: reports
      - *comment

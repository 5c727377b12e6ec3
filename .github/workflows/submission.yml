# Checks the submissions in a pull request. Harness and the task come from the base branch; of the pull request, only
# the files under submissions/ are read, as data. docs/organisers.md shows how to use this in a shared task's repository.
name: Submission

on:
  pull_request:
    paths: ["submissions/**"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Leave the pull request's code behind
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: git switch --detach "$BASE"
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install Harness
        env:
          PACKAGE: ${{ vars.HARNESS_PACKAGE || '.' }}
        run: pip install "$PACKAGE"
      - name: Check the submissions
        shell: bash
        env:
          MERGED: ${{ github.sha }}
          TASK: ${{ vars.HARNESS_TASK }}
        run: |
          git diff --name-status --diff-filter=MDR HEAD "$MERGED" -- submissions |
            sed 's/^/::warning::This changes an existing entry: /'
          changed=$(mktemp)
          git diff --name-only -z --no-renames --diff-filter=d HEAD "$MERGED" -- submissions |
            xargs -0 -r dirname -z | sort -zu > "$changed"
          git restore --source "$MERGED" -- submissions
          status=0
          while IFS= read -r -d '' folder; do
            printf '\n%q\n' "$folder"
            harness score "$folder" ${TASK:+--task "$TASK"} || status=1
          done < "$changed"
          exit "$status"

# Checks the entries in a pull request. This file, Harness and the task all come from the base branch, so a pull request
# cannot change its own check. It is never checked out, and nothing of it is run or installed: keep it that way.
# docs/organisers.md shows how to use this in a shared task's repository.
name: Submission

on:
  pull_request_target:
    paths: ["submissions/**"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.base.ref }}
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
      - name: Install Harness
        env:
          PACKAGE: ${{ vars.HARNESS_PACKAGE || '.' }}
        run: pip install "$PACKAGE"
      - name: Check the entries
        shell: bash
        env:
          COMMIT: ${{ github.event.pull_request.head.sha }}
          SENDER: ${{ github.event.pull_request.user.login }}
          TASK: ${{ vars.HARNESS_TASK }}
        run: |
          git fetch --quiet origin "$COMMIT"
          harness screen "$COMMIT" --sender "$SENDER" ${TASK:+--task "$TASK"}

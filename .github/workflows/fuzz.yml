name: Fuzz
on:
  schedule:
    - cron: "43 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        stack: [latest, sanitizer-full]
    env:
      STACK: ${{ matrix.stack }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          stack: ${{ matrix.stack }}
      # A scheduled run's event does not say whether the repository is private, so ask.
      - id: repository
        env:
          GH_TOKEN: ${{ github.token }}
        run: echo "private=$(gh api "repos/$GITHUB_REPOSITORY" --jq .private)" >> "$GITHUB_OUTPUT"
      # A public repository's logs, caches and artifacts can be read by others, and a finding
      # may be a new memory fault. There, only counts leave the runner.
      - uses: actions/cache@v6
        if: steps.repository.outputs.private == 'true'
        with:
          path: ~/.cache/pixelfault/fuzz
          key: fuzz-${{ matrix.stack }}-${{ github.run_id }}
          restore-keys: fuzz-${{ matrix.stack }}-
      - name: Fuzz
        env:
          PIXELFAULT_DIGEST_KEY: ${{ secrets.PIXELFAULT_DIGEST_KEY }}
        run: |
          mkdir -p artifacts/fuzz
          status=0
          nox -s fuzz -- "--stack=$STACK" --seconds=1800 --artifacts=artifacts/fuzz --json \
            > artifacts/fuzz/findings.jsonl 2> artifacts/fuzz/log.txt || status=$?
          jq -rs '"\(length) distinct findings, \(map(select(.known or .acknowledged | not)) | length) of them new."' \
            artifacts/fuzz/findings.jsonl >> "$GITHUB_STEP_SUMMARY"
          exit "$status"
      - uses: actions/upload-artifact@v7
        if: always() && steps.repository.outputs.private == 'true'
        with:
          name: fuzz-${{ matrix.stack }}
          path: artifacts/fuzz

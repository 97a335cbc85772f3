# Copy this file to .github/workflows/. It needs a runner of your own.
# A hosted runner is another machine every night, so it would have no history.
name: Nightly Firebird lab

on:
  schedule:
    - cron: "30 1 * * *"
  workflow_dispatch:

permissions: {}

concurrency: fblab-nightly

jobs:
  lab:
    runs-on: [self-hosted, linux]
    timeout-minutes: 1200
    defaults:
      run:
        # Outside the workspace, so that kits, copies and labs stay from night to night.
        working-directory: /srv/fblab
    steps:
      - run: sh nightly.sh
      - if: ${{ !cancelled() }}
        run: fblab history --format md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: history
          path: /srv/fblab/reports/history.html

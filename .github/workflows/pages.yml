# Publishes the leaderboard, and the submissions that its entries link to. Under Settings, Pages, choose GitHub Actions.
name: Pages

on:
  push:
    branches: [main]
    paths: ["leaderboard/**"]
  workflow_dispatch:

permissions:
  contents: read
  pages: write
  id-token: write

concurrency: pages

jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Gather the site
        run: |
          mkdir _site
          cp -r leaderboard submissions _site
          find _site -type l -delete
          echo '<!doctype html><meta http-equiv="refresh" content="0; url=leaderboard/index.html">' > _site/index.html
      - uses: actions/upload-pages-artifact@v5
      - id: deployment
        uses: actions/deploy-pages@v5

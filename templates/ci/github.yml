# Fails a pull request that makes the code cost more. Written by `lab init --ci github`.
name: pinlab

on:
  pull_request:
  push:

# This is all that the job which runs a pull request's code can do.
permissions:
  contents: read

concurrency:
  group: pinlab-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    # A run on the default branch fills the cache, which pull requests only read.
    if: github.event_name == 'pull_request' || github.ref_name == github.event.repository.default_branch
    runs-on: @RUNNER@
    timeout-minutes: 60
    env:
      # Set this repository variable to a Debian mirror. Without one, downloads are slow.
      PINLAB_MIRROR: ${{ vars.PINLAB_MIRROR }}
      BASE: ${{ github.base_ref && format('origin/{0}', github.base_ref) || 'HEAD' }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false

      - name: Allow user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      - name: Get pinlab
        id: pinlab
        run: |
          git clone --quiet --depth=1 --no-checkout -- @URL@ "$RUNNER_TEMP/pinlab"
          cd "$RUNNER_TEMP/pinlab"
          git fetch --quiet --depth=1 -- origin @REVISION@
          git checkout --quiet FETCH_HEAD
          echo "$PWD/scripts" >>"$GITHUB_PATH"
          echo "PINLAB_CACHE=$RUNNER_TEMP/pinlab-cache" >>"$GITHUB_ENV"
          echo "commit=$(git rev-parse HEAD)" >>"$GITHUB_OUTPUT"

      - name: Restore the cache
        id: cache
        uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/pinlab-cache.tar.zst
          key: pinlab-${{ runner.arch }}-${{ steps.pinlab.outputs.commit }}-${{ github.sha }}
          restore-keys: pinlab-${{ runner.arch }}-${{ steps.pinlab.outputs.commit }}-

      - name: Unpack the cache
        if: steps.cache.outputs.cache-matched-key
        run: tar -I 'zstd --long=31' --no-same-owner -xf "$PINLAB_CACHE.tar.zst" -C "$RUNNER_TEMP"

      - name: Gate
        run: |
          @ENTER@lab gate "$BASE" --out "$RUNNER_TEMP/pinlab-gate"@ARGUMENTS@

      - name: Write the summary
        if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP/pinlab-gate/comment.md" >>"$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: pinlab-gate
          path: ${{ runner.temp }}/pinlab-gate

      # The archive is large. It is saved again only if it lacked a download, or is a week old.
      - name: Pack what this run has used of the cache
        id: pack
        if: github.event_name == 'push'
        run: |
          young=$(find "$RUNNER_TEMP" -maxdepth 1 -name pinlab-cache.tar.zst -mtime -7)
          if [ -n "$young" ] && ! compgen -G "$PINLAB_CACHE/downloads/*/*" >/dev/null; then exit 0; fi
          lab gc --older-than 2h --downloads
          tar -I 'zstd -T0 -9 --long=31' -cf "$PINLAB_CACHE.tar.zst" -C "$RUNNER_TEMP" pinlab-cache
          echo "packed=true" >>"$GITHUB_OUTPUT"

      - uses: actions/cache/save@v5
        if: steps.pack.outputs.packed
        with:
          path: ${{ runner.temp }}/pinlab-cache.tar.zst
          key: ${{ steps.cache.outputs.cache-primary-key }}

  # It checks nothing out. A fork's pull request gets the summary alone.
  comment:
    needs: gate
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-24.04
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: pinlab-gate

      - name: Post the comment, or replace the last
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          OURS: .[] | select(.user.type == "Bot" and (.body | contains("<!-- pinlab gate -->"))) | .id
        run: |
          issues=repos/$GITHUB_REPOSITORY/issues
          last=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$OURS" | tail -n 1)
          if [ -n "$last" ]; then
            gh api --silent --method PATCH "$issues/comments/$last" --field body=@comment.md
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field body=@comment.md
          fi

# Fails a merge request that makes the code cost more. Written by `lab init --ci gitlab`. It needs no token.
pinlab-gate:
  image: debian:13-slim
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: recursive
    PINLAB_WORK: /var/tmp/pinlab
    PINLAB_CACHE: /var/tmp/pinlab/cache
  cache:
    key: pinlab-@KEY@
    paths: [.pinlab-cache.tar.zst]
    when: always
  before_script:
    - apt-get update -qq && apt-get install -qq --no-install-recommends ca-certificates git zstd
  script:
    - |
      git init --quiet "$PINLAB_WORK/pinlab"
      git -C "$PINLAB_WORK/pinlab" fetch --quiet --depth=1 -- @PINLAB@
      git -C "$PINLAB_WORK/pinlab" checkout --quiet FETCH_HEAD
      PATH=$PINLAB_WORK/pinlab/scripts:$PATH
      if [ -f .pinlab-cache.tar.zst ]; then
        tar --no-same-owner -xf .pinlab-cache.tar.zst -C "$PINLAB_WORK"
        rm .pinlab-cache.tar.zst
      fi
      BASE=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - |
      @ENTER@lab gate "$BASE" --out "$CI_PROJECT_DIR/lab-results/gate"@ARGUMENTS@ </dev/null
  after_script:
    - |
      "$PINLAB_WORK/pinlab/scripts/lab" gc --older-than 2h --downloads
      tar -I 'zstd -T0 --long' -cf .pinlab-cache.tar.zst -C "$PINLAB_WORK" cache
  artifacts:
    when: always
    expose_as: pinlab report
    paths: [lab-results/gate/]
    reports:
      junit: lab-results/gate/junit.xml

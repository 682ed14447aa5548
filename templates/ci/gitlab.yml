# Fails a merge request that makes the code cost more. Written by `lab init --ci gitlab`. It needs no token.
@WORKFLOW@pinlab-gate:
  image: debian:13-slim
@TAGS@  stage: @STAGE@
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: never
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS
    - if: $CI_COMMIT_BRANCH && $CI_COMMIT_REF_PROTECTED != "true"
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
      git clone --quiet --depth=1 --no-checkout -- @URL@ "$PINLAB_WORK/pinlab"
      git -C "$PINLAB_WORK/pinlab" fetch --quiet --depth=1 -- origin @REVISION@
      git -C "$PINLAB_WORK/pinlab" checkout --quiet FETCH_HEAD
      PATH=$PINLAB_WORK/pinlab/scripts:$PATH
      if [ -f .pinlab-cache.tar.zst ]; then
        mv .pinlab-cache.tar.zst "$PINLAB_CACHE.tar.zst"
        tar -I 'zstd --long=31' --no-same-owner -xf "$PINLAB_CACHE.tar.zst" -C "$PINLAB_WORK"
      fi
      BASE=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-origin/$CI_DEFAULT_BRANCH}}
    - |
      @ENTER@lab gate "$BASE" --out "$CI_PROJECT_DIR/lab-results/gate"@ARGUMENTS@ </dev/null
  after_script:
    # The archive is large, and the runner uploads it only if it is new. It is made again if it lacked a download, or
    # is a week old.
    - |
      young=$(find "$PINLAB_WORK" -maxdepth 1 -name cache.tar.zst -mtime -7)
      if [ -z "$young" ] || compgen -G "$PINLAB_CACHE/downloads/*/*" >/dev/null; then
        "$PINLAB_WORK/pinlab/scripts/lab" gc --older-than 2h --downloads
        tar -I 'zstd -T0 -9 --long=31' -cf "$PINLAB_CACHE.tar.zst" -C "$PINLAB_WORK" cache
      fi
      mv "$PINLAB_CACHE.tar.zst" .pinlab-cache.tar.zst
  artifacts:
    when: always
    expose_as: pinlab report
    paths: [lab-results/gate/]
    reports:
      junit: lab-results/gate/junit.xml

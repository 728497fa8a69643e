# An example for .gitlab-ci.yml. Set the variable SPECULAR_REPOSITORY to the URL of your copy of
# Specular.
fuzz:
  image: debian:13
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: recursive
    TARGET: mruby
    CORPUS: specular-out
    RESULTS: specular-results
  script:
    - apt-get update && apt-get install --yes ca-certificates git
    - git clone --depth 1 -- "$SPECULAR_REPOSITORY" /opt/specular
    # A pipeline on the merged result has all of the target branch, and sets the first of these.
    - export BASE="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
    - /opt/specular/deploy/ci/run
  cache:
    key: specular-$TARGET
    paths: [specular-out]
    when: always
  artifacts:
    paths: [specular-results]
    when: always

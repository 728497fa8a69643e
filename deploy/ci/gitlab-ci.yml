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
    BASE: $CI_MERGE_REQUEST_DIFF_BASE_SHA
    CORPUS: specular-out
    RESULTS: specular-results
  script:
    - apt-get update && apt-get install --yes ca-certificates git
    - git clone --depth 1 -- "$SPECULAR_REPOSITORY" /opt/specular
    - /opt/specular/deploy/ci/run
  cache:
    key: specular-$TARGET
    paths: [specular-out]
    when: always
  artifacts:
    paths: [specular-results]
    when: always

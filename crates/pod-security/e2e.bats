#!/usr/bin/env bats
# Runs the annotated module with $KWCTL, else with a kwctl on PATH, else with the test host.

bats_require_minimum_version 1.5.0
load ../../test_data/setup

setup_file() { prepare "$BATS_TEST_DIRNAME/../.." annotated-pod-security.wasm; }

# admit REQUEST LEVEL [FILTER [SETTINGS]]: jq's FILTER edits the request. Sets $patch beside $output.
admit() {
  jq "${3:-.}" "test_data/requests/$1.json" >"$BATS_TEST_TMPDIR/request.json"
  sed -E "s|\"labels\": ?\{|&\"pod-security.kubernetes.io/enforce\":\"$2\",|" test_data/replay/namespace.yml >"$BATS_TEST_TMPDIR/replay.yml"
  run -0 --separate-stderr "$KWCTL" run -r "$BATS_TEST_TMPDIR/request.json" \
    --settings-json "${4:-$STANDARD}" --allow-context-aware \
    --replay-host-capabilities-interactions "$BATS_TEST_TMPDIR/replay.yml" annotated-pod-security.wasm
  echo "response: $output"
  patch=$(jq -c '.patch // "W10=" | @base64d | fromjson' <<<"$output")
}

STANDARD='{"rules": [{"name": "pass-admission", "standard": "namespace"}]}'

@test "a plain Pod in a restricted namespace gets the four fields, and nothing else" {
  admit pod-create restricted
  response_has '.allowed and (.auditAnnotations["changed-fields"] | split(", ") | length == 4)'
  jq -e 'length > 0 and all(.op == "add" and (.path | contains("/securityContext")))' <<<"$patch"
}

@test "under the baseline, in an update and in a workload nothing changes" {
  admit pod-create baseline
  response_has '.allowed and .patch == null'
  admit pod-update restricted
  response_has '.allowed and .patch == null'
  admit deployment-create restricted
  response_has '.allowed and .patch == null'
}

@test "a Pod that additions cannot fix is left to Pod Security Admission, with a warning" {
  admit pod-create restricted '.object.spec.hostNetwork = true'
  response_has '.allowed and .patch == null and (.warnings[0] | contains("hostNamespaces"))'
}

@test "a rule can reject" {
  admit pod-create baseline '.object.spec.securityContext.runAsUser = 0' \
    '{"rules": [{"name": "ids", "onConflict": "reject", "securityContext": {"runAsUser": 1000}}]}'
  response_has '(.allowed | not) and (.status.message | contains("must be 1000"))'
}

@test "a misspelt setting is refused with its path and the nearest name" {
  run ! "$KWCTL" run -r test_data/requests/pod-create.json \
    --settings-json '{"rules": [{"name": "a", "securityContext": {"runAsUsr": 1}}]}' annotated-pod-security.wasm
  [[ $output == *'rules[0].securityContext'*runAsUser* ]]
}

#!/usr/bin/env bats
# Runs the annotated module with $KWCTL, else with a kwctl on PATH, else with the test host.

bats_require_minimum_version 1.5.0

load test_data/setup

setup_file() { prepare "$BATS_TEST_DIRNAME" annotated-policy.wasm; }

# admit REQUEST [REPLAY [SETTINGS]]: sets $output to the response, and $after to the patched object.
admit() {
  run -0 --separate-stderr "$KWCTL" run -r "$1" --settings-json "${3:-$(cat test_data/settings.json)}" \
    --allow-context-aware --replay-host-capabilities-interactions "test_data/replay/${2:-namespace}.yml" \
    annotated-policy.wasm
  echo "response: $output"
  after=$(jq -S --argjson response "$output" '
    reduce ($response.patch // "W10=" | @base64d | fromjson)[] as $step (.object;
      ($step.path | split("/")[1:] | map(gsub("~1"; "/") | gsub("~0"; "~"))) as $path
      | if $step.op == "remove" then delpaths([$path]) else setpath($path; $step.value) end)' "$1")
}

# edited REQUEST FILTER: the path of a copy that jq's FILTER has changed.
edited() {
  jq "$2" "test_data/requests/$1.json" >"$BATS_TEST_TMPDIR/edited.json"
  echo "$BATS_TEST_TMPDIR/edited.json"
}

# labels_only REQUEST PLACES [REPLAY]: the PLACES get the namespace's labels, nothing else in the
# object changes but the record, and a second pass changes nothing.
labels_only() {
  local request=test_data/requests/$1.json
  admit "$request" "${3:-}"
  response_has '.allowed'
  local labelled='.labels += {"cost-center": "retail", team: "checkout"}'
  local unrecorded='walk(if type == "object" then del(."label-propagator/managed") | del(.annotations | select(. == {})) else . end)'
  diff <(jq -S ".object | ($2).metadata |= ($labelled) | $unrecorded" "$request") <(jq -S "$unrecorded" <<<"$after")
  local first_response=$output
  admit "$(edited "$1" ".object = $after")" "${3:-}"
  response_has '.allowed and .patch == null'
  output=$first_response
}

@test "a Pod is labelled" {
  labels_only pod-create .
  labels_only pod-update .
  admit test_data/requests/pod-create.json
  jq -e '.metadata.annotations."label-propagator/managed" | fromjson | .labels.team == {wrote: "checkout"}' <<<"$after"
}

@test "a workload and its template are labelled, and claim templates are not" {
  for kind in replicationcontroller replicaset deployment statefulset daemonset; do
    labels_only "$kind-create" '., .spec.template'
  done
  admit test_data/requests/deployment-create.json
  response_has '.warnings == null and .auditAnnotations == {"changed-keys": "labels: cost-center, team; annotations: label-propagator/managed"}'
}

@test "an update that replaces no Pod leaves the template as it is" {
  for kind in replicationcontroller replicaset deployment statefulset daemonset cronjob; do
    labels_only "$kind-update" .
  done
}

@test "an update that replaces the Pods anyway labels the template" {
  admit "$(edited deployment-update '.object.spec.template.spec.containers[0].image = "web:2"')"
  jq -e '.spec.template.metadata.labels.team == "checkout"' <<<"$after"
}

@test "a new Job takes our labels from its template, together with its name" {
  admit test_data/requests/job-create.json
  jq -e '.metadata.labels == {} and .spec.template.metadata.labels.team == "checkout"' <<<"$after"
}

@test "a Job's template is never changed after its creation" {
  labels_only job-update .
  response_has '.warnings[0] | contains("cost-center") and contains("immutable")'
}

@test "a CronJob and its Pod template are labelled, and a job template without labels is left" {
  labels_only cronjob-create '., .spec.jobTemplate.spec.template'
}

@test "an owned Pod is labelled after its owner is read" {
  labels_only owned-pod-create . namespace-and-replicaset
}

@test "a Deployment's ReplicaSet keeps its template, even if the Deployment cannot be read" {
  labels_only owned-replicaset-create .
  response_has '.warnings[0] | contains("belongs to the object")'
}

@test "the namespace's value wins, and a key that it lacks is left alone" {
  admit "$(edited pod-create '.object.metadata.labels = {team: "mine", owner: "me"}')" namespace '{"propagatedLabels": ["team", "owner"]}'
  jq -e '.metadata.labels == {team: "checkout", owner: "me"}' <<<"$after"
}

@test "a replay file that lists Services protects them" {
  admit "$(edited pod-create '.object.metadata.labels.team = "old"')" namespace-and-services '{"propagatedLabels": ["team"]}'
  response_has '.allowed and .patch == null and (.warnings[0] | contains("Service front selects"))'
}

@test "a value that the selector pins stays, with a warning" {
  admit "$(edited deployment-create '(.object.spec | .selector.matchLabels, .template.metadata.labels).team = "old"')"
  jq -e '.metadata.labels.team == "checkout" and .spec.template.metadata.labels.team == "old"' <<<"$after"
  response_has '.warnings[0] | contains("team") and contains("selector")'
}

@test "an object that is being deleted is admitted untouched" {
  admit "$(edited job-update '.object.metadata.deletionTimestamp = "2026-01-01T00:00:00Z"')" namespace-not-found
  response_has '.allowed and .patch == null and .warnings == null'
}

@test "a failed look-up rejects a CREATE, but not an unrelated UPDATE" {
  admit test_data/requests/pod-create.json namespace-not-found
  response_has '(.allowed | not) and (.status.message | contains("Namespace \"shop\": it does not exist"))'
  admit test_data/requests/pod-update.json namespace-not-found
  response_has '.allowed and .patch == null and (.warnings[0] | contains("does not exist"))'
}

@test "a missing grant is named in the rejection" {
  run -0 --separate-stderr "$KWCTL" run -r test_data/requests/pod-create.json -s test_data/settings.json annotated-policy.wasm
  response_has '(.allowed | not) and (.status.message | contains("{apiVersion: v1, kind: Namespace} to contextAwareResources"))'
}

@test "wrong settings are refused with the field's name" {
  run ! "$KWCTL" run -r test_data/requests/pod-create.json --settings-json '{"propagateLabels": ["a"]}' annotated-policy.wasm
  [[ $output == *"Provided settings are not valid"*"did you mean"*"propagatedLabels"* ]]
  run ! "$KWCTL" run -r test_data/requests/pod-create.json annotated-policy.wasm
  [[ $output == *"propagatedLabels: is empty"* ]]
}

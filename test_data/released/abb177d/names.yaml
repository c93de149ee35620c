controllerArguments: --lease old --lease-namespace shop --lease-seconds 15
metrics: [drifting_objects, held_objects, contested_objects, queued_objects, ready, leader, settings_valid, writes_total, convergence_seconds_count]
makeTargets: [policy.wasm, annotated-policy.wasm, demo, playground, test, unit-tests, e2e-tests, cluster-test, release-test, lint, break-guards, fuzz, schema, bench, bench-cluster, dist, clean]

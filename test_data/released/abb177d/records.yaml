# Each object, and its labels and its template's once no rule wants the recorded keys.
- object:
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      labels: {app: web, team: a}
      annotations:
        on-call: ann
        label-propagator/managed: '{"v":1,"places":{"metadata":{"labels":["team"],"annotations":["on-call"]},"spec.template":{"labels":["team"]}}}'
    spec: {template: {metadata: {labels: {app: web, team: a}}}}
  expect: {labels: {app: web, team: null}, annotations: {on-call: null}, templateLabels: {app: web, team: null}}
- object:
    apiVersion: batch/v1
    kind: CronJob
    metadata:
      labels: {team: mine}
      annotations:
        label-propagator/managed: '{"v":1,"places":{"spec.jobTemplate.spec.template":{"labels":["team"]}}}'
    spec: {jobTemplate: {spec: {template: {metadata: {labels: {team: a}}}}}}
  expect: {labels: {team: mine}, templateLabels: {team: null}}

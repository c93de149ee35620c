# yaml-language-server: $schema=../../settings.schema.json
# A project is one namespace with a team. Others join it with the label example.com/parent, and so
# get its team and that team's cost centre. Only the team's members can join its project.
parentLabel: example.com/parent
tables:
  teams:
    checkout: {cost-center: CC-1001, unit: retail, group: checkout-devs}
    search: {cost-center: CC-2001, unit: platform, group: search-devs}
namespaceLabels:
  - {key: team, required: true, values: {table: teams}, chosenBy: {column: group}, changedBy: [platform-admins]}
rules:
  - {name: project, from: parent, labels: [team, project]}
  - name: finance
    from: table
    table: {name: teams, by: team}
    labels: [cost-center]
    match: {kinds: [Namespace, workloads]}
    onMissing: remove
    onHeld: reject
  - {name: workloads, labels: [project]}

# yaml-language-server: $schema=../../settings.schema.json
# A namespace names its team, and finance's sheet says what that team's cost centre is. Renew the
# table with: kubectl propagate import teams.csv --name teams --into THIS-FILE
tables:
  teams:
    checkout: {cost-center: CC-1001, unit: retail, group: checkout-devs}
    search: {cost-center: CC-2001, unit: platform, group: search-devs}
namespaceLabels:
  - key: team
    required: true
    values: {table: teams}
    chosenBy: {column: group}
    changedBy: [platform-admins]
rules:
  - name: finance
    from: table
    table: {name: teams, by: team}
    labels: [cost-center, unit]
    match: {kinds: [Namespace, workloads, PersistentVolumeClaim, Service]}
    # Together these keep a tenant's own value off everything, even where there is no row.
    onMissing: remove
    onHeld: reject

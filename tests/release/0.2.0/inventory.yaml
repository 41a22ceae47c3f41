resources:
  - {id: db-é, criticality: high}
  - {id: web-1, depends_on: [db-é]}

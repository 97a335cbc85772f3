# The example application, for `fblab rehearse`. `fblab init --example` gives it as a backup.
name: shop
engines: [3.0.14, 5.0.4]
databases:
  - { name: shop, generate: { sql: schema.sql } }
operations:
  - { sql: app.sql }
  - { name: night, steps: [validate, sweep, backup], window: 10m }
  - { run: upgrade, window: 30m }
fetch: [wheel, official]

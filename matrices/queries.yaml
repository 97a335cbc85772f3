# Times a script and a restore. Each statement's plan, rows and time are recorded, and so is each index of the restore.
name: queries
engines: [3.0.14, 4.0.7, 5.0.4]
databases:
  - name: synthetic
    generate: { size: 128MB, seed: 1 }
    age: false                           # so that no query has to collect garbage
operations:
  - restore
  - name: reports
    sql: queries.sql
    variants: { 3: queries-v3.sql }      # 3.0 has no lateral join
cache: warm
rounds: 6
fetch: [wheel, official]

# Times a script and a restore. The lab records each statement's query plan, rows and time, and the time of each index.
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
rounds: auto
fetch: [wheel, official]

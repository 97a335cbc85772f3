name: replay
engines:
- name: 3.0.14
  version: 3.0.14.33856
  sha256: c60514b834578f0fb035f57750e49fa5b9f73edabca02ff0e3852cc2ea4ae85c
- name: 5.0.4
  version: 5.0.4.1812
  sha256: 4112cf5c25cea05d39d4f51c8ac54e0341d341b2099e8b2592a65e80a00463e4
  baseline: 3.0.14
databases:
- name: database-1
  generate:
    like: shapes/shape-1.json
  age: true
  page_size: 8192
  page_buffers: 0
  forced_writes: true
operations:
- name: script-1
  sql: sql/own-1.sql
cache:
- warm
rounds: 2
via: services
fetch:
- wheel
- official
margin: 10%

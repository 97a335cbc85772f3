# The follow-up to incident.yaml: in which release does the slowdown appear?
# On Windows, 3.0.14 took 22 s and the other four took 100 to 120 s. So the slowdown came with 4.0.
name: incident-versions
engines: [3.0.14, 4.0.5, 4.0.7, 5.0.3, 5.0.4]
config:
  DefaultDbCachePages: 128K
  FileSystemCacheThreshold: 100M
  ServerMode: Super
databases:
  - name: O
    generate: { size: 4GB, seed: 1 }
    page_size: 8192
    page_buffers: 131072
operations: validate
cache: [cold, warm]
rounds: auto

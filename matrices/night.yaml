# One server's nightly maintenance of 35 databases grew from 31 to 86 minutes after a move from 3.0 to 5.0.
# While its largest database was validated, nobody could connect to any of the others.
# This is that night, scaled down. docs/reference/matrix.md explains its keys.
#
# The longer night came from the Windows builds of 4.0 and 5.0, and Linux does not show it. The freeze shows on both.
name: night
engines: [3.0.14, 4.0.7, 5.0.4]
config:
  ServerMode: Super
databases:
  # For your own server: `databases: backups/*.fbk`, with `databases_conf: databases.conf`.
  - { name: orders, generate: { size: 1GB, seed: 1 } }
  - { name: stock, generate: { size: 64MB, seed: 2 } }
  - { name: staff, generate: { size: 16MB, seed: 3 } }
operations:
  # The window is scaled down further than the data, so that a fast disk exceeds it too.
  - { name: night, steps: [gfix -v -full, gbak -b -g -v], window: 5s }
  - { name: busy, run: validate, bystanders: true }
  - { name: busy-online, run: online-validate, bystanders: true }
storage:
  - { name: production, latency: 0.15ms, bandwidth: 386MB/s }
rounds: 3
